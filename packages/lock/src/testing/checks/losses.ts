// Leases and losses. Waiting out a lease is slow, so one scenario is played and several checks read its result.
import { codeOf, platform } from '@x/core'
import { type Actor, ensure } from './actor.js'
import { type Check, checks, counts, type Setup, SHARED, shares } from './check.js'

/** How long past its lease a backend may take to notice a loss. */
const NOTICE_MS = 3000

/** A way to hold a lock, and a request that such a hold must keep out. */
interface Mode {
  name: string
  held: object
  rival: object
}

/** A lock that was taken from a paused holder, and what came of it when that holder ran again. */
interface Loss {
  mode: string
  /** Its signal aborted, unasked. */
  told: boolean
  /** `assertHeld()`, as its first act, threw. */
  verified: boolean
  /** Its release, as its first act, left the new holder's lock alone. */
  spared: boolean
}

const EXCLUSIVE: Mode = { name: 'exclusive', held: {}, rival: {} }

/** False if the call fails with this code. */
const succeeds = (call: Promise<unknown>, code: string): Promise<boolean> =>
  call.then(
    () => true,
    (error) => (codeOf(error) === code ? false : Promise.reject(error)),
  )

function modesOf({ traits }: Setup): Mode[] {
  const modes = [EXCLUSIVE]
  if (shares(traits)) modes.push({ name: 'shared', held: SHARED, rival: {} })
  if (counts(traits)) modes.push({ name: 'counted', held: { permits: 1 }, rival: { permits: 1 } })
  return modes
}

/** Each question gets its own lock, so that the answer to one does not give away another's. */
const locksFor = (target: string, { name }: Mode): string[] =>
  ['told', 'verified', 'spared'].map((question) => `${target}-${name}-${question}`)

/** Stops it, timers and all. Gives the function that lets it run on. */
function pause(child: Actor): () => void {
  if (platform().hasSignals) {
    child.pause()
    return () => child.resume()
  }
  child.call('block').catch(() => {})
  return () => child.proceed({ sync: true })
}

/** `a` holds in each mode and is paused. `b` tries for its locks after `meanwhile`, until their leases are over. */
async function robPaused(
  setup: Setup,
  modes: Mode[],
  meanwhile?: (lock: string) => unknown,
): Promise<Loss[]> {
  const { a, b, c, target, pastLease } = setup
  const locks = modes.flatMap((mode) => locksFor(target, mode).map((lock) => ({ lock, mode })))
  for (const { lock, mode } of locks) await a.mustGet('a free lock', mode.held, lock)
  const resume = pause(a)
  const taken = await Promise.all(
    locks.map(async ({ lock, mode }) => {
      await meanwhile?.(lock)
      return succeeds(b.call('take', lock, { ...mode.rival, timeout: pastLease }), 'ELOCKTIMEOUT')
    }),
  )
  const robbed = modes.filter((mode) => locks.every((each, at) => each.mode !== mode || taken[at]))
  const losses = robbed.map(async (mode): Promise<Loss> => {
    const [first = '', second = '', third = ''] = locksFor(target, mode)
    const [told, unaware] = await Promise.all([
      a.call<boolean>('hearsOfLoss', first, pastLease + NOTICE_MS),
      succeeds(a.call('assertHeld', second), 'ELOCKLOST'),
      succeeds(a.call('release', third), 'ELOCKLOST'),
    ])
    const spared = !(await c.call('tryTake', third, mode.rival))
    return { mode: mode.name, told, verified: !unaware, spared }
  })
  // The calls above must be waiting for it when it wakes, before its own timers have found anything out.
  await b.call('assertHeld')
  resume()
  const results = await Promise.all(losses)
  for (const [at, { lock }] of locks.entries()) if (!taken[at]) await a.call('assertHeld', lock)
  return results
}

/** Beside the paused holder, `c` holds and runs. Gives the modes in which `c` lost its lock all the same. */
async function outlastLease(setup: Setup): Promise<{ expired: string[]; losses: Loss[] }> {
  const { b, c, target, pastLease } = setup
  const modes = modesOf(setup)
  const expiring = modes.map(async ({ name, held, rival }) => {
    const lock = `${target}-${name}-live`
    await c.mustGet('a free lock', held, lock)
    const taken = await succeeds(b.call('take', lock, { ...rival, timeout: pastLease }), 'ELOCKTIMEOUT')
    // A lock that is not renewed would run out under `b` too, and spoil what is asked of `b` next.
    if (taken) await b.call('release', lock)
    return taken || !(await succeeds(c.call('assertHeld', lock), 'ELOCKLOST')) ? [name] : []
  })
  const [expired, losses] = await Promise.all([Promise.all(expiring), robPaused(setup, modes)])
  return { expired: expired.flat(), losses }
}

async function revoke(setup: Setup): Promise<Loss[]> {
  const target = `${setup.target}-revoked`
  const losses = await robPaused({ ...setup, target }, [EXCLUSIVE], (lock) => setup.c.call('revoke', lock))
  ensure(losses.length > 0, 'revoke() did not free the lock')
  return losses
}

/** Judges every loss that could be brought about. */
function judge(answer: keyof Loss, fault: string): Check['run'] {
  return async (setup) => {
    const paused = (await setup.once(outlastLease)).losses
    const losses = [...paused, ...(setup.traits.revokes ? await setup.once(revoke) : [])]
    const failed = new Set(losses.filter((loss) => !loss[answer]).map(({ mode }) => mode))
    ensure(failed.size === 0, `${fault} (${[...failed].join(', ')})`)
    const notChecked = 'a paused holder kept its lock, and the module exports no revoke(key) to take it away'
    return losses.length > 0 ? undefined : { notChecked }
  }
}

export const LOSS_CHECKS: Check[] = [
  ...checks(() => true, {
    async 'leaves a running holder its lock past the lease'(setup) {
      const { expired, losses } = await setup.once(outlastLease)
      const fault = `a holder that was running lost its lock within ${setup.pastLease} ms (${expired.join(', ')})`
      ensure(expired.length === 0, fault)
      if (setup.traits.lease !== undefined || losses.length > 0) return undefined
      return { notChecked: 'the backend declares no lease, and none was seen to run out' }
    },
    async 'leaves a paused holder its lock, or tells it of the loss'({ once }) {
      const untold = (await once(outlastLease)).losses.filter(({ told }) => !told).map(({ mode }) => mode)
      ensure(untold.length === 0, `another took the lock, and onLost was not called (${untold.join(', ')})`)
    },
    'reports a lost lock': judge('told', 'another took the lock, and onLost was not called'),
  }),
  ...checks(({ verifies }) => verifies, {
    'finds a loss when asked by assertHeld()': judge(
      'verified',
      'assertHeld() passed while another held the lock',
    ),
  }),
  ...checks(() => true, {
    "never frees another holder's lock": judge('spared', "the release of a lost lock freed the new holder's"),
  }),
].map((check) => ({ ...check, slow: true }))
