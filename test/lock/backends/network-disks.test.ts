// Kernel locks on network disks, answered as test/platforms/disks.js saw real ones answer.
import { readdirSync } from 'node:fs'
import { inspect, tryAcquire } from '@x/lock'
import { flock } from '@x/lock/flock'
import { describe, expect, onTestFinished } from 'vitest'
import { intercept } from '../../fixtures/intercept.js'
import { asNetworkDisk } from '../../fixtures/weaken.js'
import { procfs, testWith } from '../../support/needs.js'
import { factories, holder, needs, place } from './support.js'

testWith(...needs.flock)(
  'on SMB, EACCES for a held lock and for a read of its file means only that it is held',
  async () => {
    const [{ target, path }, other] = [place(), holder('flock')]
    await other.call('take', target)
    const refuse = () => {
      throw Object.assign(new Error('EACCES'), { code: 'EACCES' })
    }
    onTestFinished(
      intercept((call, proceed) => (call.name === 'read' && call.path === path ? refuse() : proceed())),
    )
    const backend = flock({ fsExt: { flockSync: refuse } })
    expect(await tryAcquire(target, { backend })).toBeNull()
    expect(await inspect(target, { backend })).toMatchObject({ locked: true })
  },
)

describe.each([
  ['flock', 'local_lock=flock', 'local_lock=posix'],
  ['fcntl', 'local_lock=posix', 'local_lock=flock'],
])('%s', (name, own, others) => {
  const check = testWith(procfs, ...needs[name])

  function mountedWith(option) {
    const { dir, target } = place()
    const mounts = `disk / ext4 rw 0 0\nserver:/ ${dir} nfs rw,${option},hard 0 0\n`
    onTestFinished(
      intercept(asNetworkDisk, ({ path }, proceed) => (path === '/proc/self/mounts' ? mounts : proceed())),
    )
    return { dir, attempt: tryAcquire(target, { backend: factories[name]() }) }
  }

  for (const option of ['nolock', 'nobrl', 'local_lock=all', own]) {
    check(`refuses a disk that is mounted with ${option}, and leaves nothing`, async () => {
      const { dir, attempt } = mountedWith(option)
      await expect(attempt).rejects.toMatchObject({
        code: 'ELOCKBACKEND',
        message: expect.stringContaining(option),
      })
      expect(readdirSync(dir)).toEqual([])
    })
  }

  check(`takes its lock with ${others}`, async () => {
    await using lock = await mountedWith(others).attempt
    expect(lock).not.toBeNull()
  })
})
