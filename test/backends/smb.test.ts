import { inspect, tryAcquire } from '@x/lock'
import { flock } from '@x/lock/flock'
import { expect, onTestFinished } from 'vitest'
import { intercept } from '../fixtures/intercept.js'
import { testWith } from '../support/needs.js'
import { holder, needs, place } from './support.js'

// As a Samba share was seen to answer.
testWith(...needs.flock)(
  'EACCES, for a held lock and for a read of its file, means only that it is held',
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
