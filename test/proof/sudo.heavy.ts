import { chownSync, readdirSync, statSync } from 'node:fs'
import { dirname } from 'node:path'
import { expect } from 'vitest'
import { actor } from '../support/actor.js'
import { newTarget } from '../support/locking.js'
import { procfs, root, testWith } from '../support/needs.js'

const owner = { uid: 61001, gid: 61000 }
const increment = (x, target) => x.json.mutate(target, (document) => void document.n++, { initial: { n: 0 } })

/** Kills a run with a strict umask at its Nth file operation. False if it finished first. */
async function killedAt(step, target) {
  const run = (x, target, step) => {
    process.umask(0o077)
    let count = 0
    x.intercept((_, proceed) => (++count === step ? process.kill(process.pid, 'SIGKILL') : proceed()))
    x.lock.withLockSync(target, () => {}, { mode: 'shared' })
    x.json.mutateSync(target, (document) => void document.n++)
  }
  return (await actor()).run(run, target, step).then(
    () => false,
    (error) => error.code === 'DIED' || Promise.reject(error),
  )
}

testWith(root, procfs)(
  "a sudo run, killed at any step, does not lock the directory's owner out",
  async () => {
    const target = newTarget()
    chownSync(dirname(target), owner.uid, owner.gid)
    const user = await actor({ user: owner })
    await user.run(increment, target)
    for (let step = 1, killed = true; killed; step++) {
      killed = await killedAt(step, target)
      await user.run(increment, target)
      expect(readdirSync(dirname(target)), `killed at ${step}`).toEqual(['data'])
      expect(statSync(target).uid).toBe(owner.uid)
    }
  },
)
