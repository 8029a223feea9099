// A newcomer follows the README's first screen word for word, with a new clone.
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { newProject } from './managers.js'
import { cloneInto, requestsToEmptyRegistry, runClean } from './support.js'

const readme = readFileSync('README.md', 'utf8')
const [install, sample, inClone] = [...readme.matchAll(/^```\w+\n(.*?)^```/gms)].map(([, code]) => code)
const type = (cwd, commands) => runClean(cwd, ['sh', '-ec', commands])

test('the install, the first sample and the commands for the clone work', () => {
  const project = newProject()
  const clone = cloneInto(join(project, /a clone at\s`(.*?)`/.exec(readme)[1]))
  type(project, install)
  const [, file, command] = /Save this as `(.*?)`, and run `(.*?)`/.exec(readme)
  writeFileSync(join(project, file), sample)
  expect(type(project, command)).toBe(/console\.log.* \/\/ (.*)/.exec(sample)[1])

  const [start, tests] = inClone.replace(/ +#.*/g, '').split('\n')
  expect(type(clone, start)).toContain('@x/atomic-json, lockfile')
  // One test stands for the suite, which has a run of its own.
  expect(type(clone, `${tests} -- docs.test -t link`)).toMatch(/Tests +1 passed/)
  expect(requestsToEmptyRegistry()).toBe('')
})
