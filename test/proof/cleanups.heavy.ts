// A person, `git clean` or a temp cleaner deletes directories of ours, at every step of every writer.
import fs from 'node:fs'
import { join } from 'node:path'
import { appendFile, transformFile, transformFileSync, writeFile } from '@x/atomic-file'
import { mutate, transaction } from '@x/atomic-json'
import { describe, expect, test } from 'vitest'
import { intercept } from '../fixtures/intercept.js'
import { scratch } from '../support/scratch.js'

const [OLD, NEW] = ['[0]', '[1]']
const options = { fsync: false }

/** For each: how it runs, and what files a and b hold afterwards. */
const writers = {
  'a write': [(a) => writeFile(a, NEW, options), [NEW, OLD]],
  'a mutate': [(a) => mutate(a, () => [1], options), [NEW, OLD]],
  'a deletion': [(a) => transformFile(a, (_, context) => context.remove(), options), [undefined, OLD]],
  'an append': [(a) => appendFile(a, NEW, options), [OLD + NEW, OLD]],
  'a transaction': [(a, b) => transaction([a, b], (docs) => docs.fill([1]), options), [NEW, NEW]],
}

const OURS = [
  ['.a.stage'],
  ['.b.stage'],
  ['.a.stage', '.b.stage'],
  ['.a.stage', '.b.stage', 'a.lock', 'a.lock.d'],
]

function contentOf(path) {
  const found = []
  transformFileSync(path, (text) => void found.push(text), options)
  return found[0]
}

async function problemsOf(name, doomed, weaken = (_, proceed) => proceed()) {
  const [write, wanted] = writers[name]
  const [parent, problems] = [scratch(), []]
  for (let step = 1; ; step++) {
    const dir = fs.mkdtempSync(join(parent, 'run-'))
    const files = ['a', 'b'].map((file) => join(dir, file))
    for (const file of files) fs.writeFileSync(file, OLD)
    let count = 0
    const restore = intercept(weaken, (_, proceed) => {
      if (++count === step)
        for (const each of doomed) fs.rmSync(join(dir, each), { recursive: true, force: true })
      return proceed()
    })
    const error = await write(...files).then(
      () => undefined,
      (error) => error,
    )
    restore()
    if (count < step) return step > 10 ? problems : ['too few steps']
    const allowed =
      error?.committed === 'unknown'
        ? [wanted, [OLD, OLD]]
        : [error && !error.committed ? [OLD, OLD] : wanted]
    const found = files.map(contentOf)
    if (!allowed.some((state) => String(state) === String(found)))
      problems.push(`step ${step}: ${error?.code} with ${found}`)
    if (error && !/ELOCKLOST|ETRANSACTION/.test(error.code)) problems.push(`step ${step}: ${error.message}`)
    if (fs.readdirSync(dir).some((each) => !'ab'.includes(each)))
      problems.push(`step ${step}: left ${fs.readdirSync(dir)}`)
  }
}

describe.each(Object.keys(writers))('%s', (name) => {
  test('is all or nothing, and says which', async () => {
    for (const doomed of OURS) expect(await problemsOf(name, doomed), String(doomed)).toEqual([])
  })
})

test('control: a writer that takes a missing staged file for renamed acknowledges what it did not do', async () => {
  const trusting = ({ name, args }, proceed) =>
    name === 'rename' && !fs.existsSync(args[0]) ? undefined : proceed()
  expect(String(await problemsOf('a mutate', OURS[0], trusting))).toContain('undefined with [0]')
})
