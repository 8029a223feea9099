// A fault at every step of each of a group's three members: its founder, one that joins, and the one that lands it.
// Every answer is true, and the other two end as they would have alone.
import { mkdtempSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import { mutate } from '@x/atomic-json'
import { describe, expect } from 'vitest'
import { actor, actors } from '../support/actor.js'
import { add, lineUp, newList } from '../support/group.js'
import { procfs, testWith } from '../support/needs.js'
import { scratch } from '../support/scratch.js'

const test = testWith(procfs)

/** Runs in an actor. Steps are counted from the moment that it has created the lock file. */
function arm(x, path, fault, step, forgetful) {
  let count
  x.restore?.()
  x.hit = undefined
  x.restore = x.intercept(({ name, path: file, args }, proceed) => {
    if (forgetful && name === 'rename' && args[1] === path) return x.fs.unlinkSync(args[0])
    const isStep = count !== undefined && !file?.startsWith('/proc')
    // A process that has run out of descriptors or space stays so.
    const lasts = x.hit && name === { EMFILE: 'open', ENOSPC: 'write' }[fault]
    if (!isStep || (++count !== step && !lasts)) {
      const result = proceed()
      if (name === 'open' && file === `${path}.lock` && args[2] !== undefined) count ??= 0
      return result
    }
    x.hit ??= `${name} ${file}`
    if (fault === 'death') process.kill(process.pid, 'SIGKILL')
    if (fault === 'touch') x.fs.utimesSync(path, new Date(), new Date())
    if (fault === 'touch' || (fault !== 'EIO' && name !== { EMFILE: 'open', ENOSPC: 'write' }[fault]))
      return proceed()
    if (name === 'close') proceed()
    throw Object.assign(new Error(`${fault}: injected`), { code: fault, syscall: name })
  })
}

async function problemsOf(role, fault, forgetful = false) {
  const [parent, writers, problems] = [scratch(), await actors(3), []]
  for (let step = 1; ; step++) {
    const dir = mkdtempSync(join(parent, 'run-'))
    const path = newList(dir)
    await writers[role].run(arm, path, fault, step, forgetful)
    const ends = await Promise.all(
      await lineUp(
        path,
        writers.map((writer, id) => [writer, add, path, id]),
      ),
    )
    const hit = await writers[role].run((x) => x.hit).catch(() => 'death')
    if (hit === 'death') writers[role] = await actor()
    const list = await mutate(path, () => {})
    const report = (problem) => problems.push(`step ${step} (${hit}): ${problem}`)
    for (const [id, { value, error }] of ends.entries()) {
      const count = list.filter((each) => each === id).length
      const inDoubt = error?.code === 'DIED' || error?.committed === 'unknown'
      if (inDoubt ? count > 1 : count !== (!error || error.committed ? 1 : 0))
        report(`${id} is in [${list}] after ${error?.code}`)
      if (error && (id !== role || fault === 'touch')) report(`${id} failed with ${error.message}`)
      if (value && !String(list).startsWith(String(value))) report(`${id} saw [${value}], which never landed`)
    }
    if (readdirSync(dir).length > 1) report(`left ${readdirSync(dir, { recursive: true })}`)
    if (!hit || (forgetful && problems.length > 0))
      return step > 10 || forgetful ? problems : ['too few steps']
  }
}

describe.each([0, 1, 2])('member %i', (role) => {
  for (const fault of ['EIO', 'EMFILE', 'ENOSPC', 'touch', 'death']) {
    test(`meets ${fault} at any step, and the others do not notice`, async () => {
      expect(await problemsOf(role, fault)).toEqual([])
    })
  }
})

test('control: the checker catches a landing that does not rename', async () => {
  expect(String(await problemsOf(2, 'none', true))).toMatch(/2 is in \[[01,]*\] after/)
})
