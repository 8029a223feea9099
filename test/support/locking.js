// Functions to send to an actor. Each keeps its lock in `x.held`.
import { join } from 'node:path'
import { scratch } from './scratch.js'

/** A path to lock, alone in a new directory. */
export const newTarget = () => join(scratch(), 'data')

/** Says 'waiting' once it is in the queue. `lease` goes to the backend. Gives `recovered`. */
export async function hold(x, target, { lease, sync, ...options } = {}) {
  const onWait = (holders) => x.say('waiting', holders)
  x.held = await x.lock[sync ? 'acquireSync' : 'acquire'](target, {
    backend: x.lockfile({ lease }),
    onWait,
    ...options,
  })
  return x.held.recovered
}

export async function tryHold(x, target, options) {
  x.held = await x.lock.tryAcquire(target, options)
  return x.held !== null
}

export const release = (x) => x.held.release()

/** Leaves a waiter nothing but events to wake it. Says 'asleep' where it would have set a timer. */
export function neverPoll(x) {
  const { setTimeout } = x.timers()
  x.timers().setTimeout = (callback) => {
    x.say('asleep')
    return setTimeout(callback, 1e9)
  }
}

/** The control. `stale` is 'dead', an age in ms, or left out for never. */
export async function holdNaively(x, target, { stale, timeout } = {}) {
  const isStale = stale === 'dead' ? x.naive.ownerIsDead : stale && x.naive.olderThan(stale)
  x.held = await x.naive.acquire(target, { isStale, timeout, onWait: () => x.say('waiting') })
}
