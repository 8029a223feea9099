import { readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { dirname } from 'node:path'
import { expect, test } from 'vitest'
import { actor, actors } from '../support/actor.js'
import { newTarget } from '../support/locking.js'
import { procfs, testWith } from '../support/needs.js'

/** Runs in an actor. Gives how much of each resource was gained over `count` cycles, after a warm-up. */
async function growth(x, target, count, leaky) {
  const { getEventListeners } = x.require('node:events')
  const { signal } = new AbortController()
  const kept = []
  const locked = (options) =>
    x.lock.withLock(target, (lock) => void (leaky ? kept.push(lock, lock.signal) : lock.signal), {
      signal,
      ...options,
    })
  const rarer = [
    () => Promise.all([locked(), locked(), locked({ mode: 'shared' })]),
    () => x.lock.withLock(target, () => locked({ timeout: 1 }).catch(() => {})),
    () => locked({ permits: 2 }),
    () =>
      x.json.mutate(target, (document) => void document.n++, {
        initial: { n: 0 },
        fsync: false,
        lock: { signal },
      }),
    (i) => x.file.writeFile(`${target}${i}`, '', { fsync: false }).then(() => x.fs.rmSync(`${target}${i}`)),
  ]
  const measure = async (cycles) => {
    for (let i = 0; i < cycles; i++) await (i % 20 === 0 ? rarer[(i / 20) % rarer.length](i) : locked())
    // A whole turn of the event loop, for the last immediate to run and the last handle to close.
    await new Promise((resolve) => setImmediate(() => setTimeout(resolve)))
    globalThis.gc()
    const fds = x.fs.readdirSync('/proc/self/fd')
    const infoOf = (fd) =>
      x.fs.existsSync(`/proc/self/fdinfo/${fd}`) ? x.fs.readFileSync(`/proc/self/fdinfo/${fd}`, 'utf8') : ''
    return {
      bytes: process.memoryUsage().heapUsed,
      descriptors: fds.length,
      watchers: fds.map(infoOf).join().split('inotify wd:').length,
      listeners: process.listenerCount('exit') + getEventListeners(signal, 'abort').length,
      handles: process.getActiveResourcesInfo().length,
    }
  }
  const before = await measure(5000)
  const after = await measure(count)
  return Object.fromEntries(Object.keys(after).map((key) => [key, after[key] - before[key]]))
}

// Ten bytes a cycle, which is less than any object.
const MOST_BYTES = 1_000_000
// Compiled code is on the heap too, and goes on growing for longer than the warm-up.
const flags = ['--expose-gc', '--no-opt', '--no-sparkplug']

testWith(procfs)('100,000 cycles leak no memory, descriptors, watchers or listeners', async () => {
  const target = newTarget()
  const { bytes, ...counts } = await (await actor({ flags })).run(growth, target, 100_000)
  expect(counts).toEqual({ descriptors: 0, watchers: 0, listeners: 0, handles: 0 })
  expect(bytes).toBeLessThan(MOST_BYTES)
  expect(readdirSync(dirname(target))).toEqual(['data'])
})

testWith(procfs)('control: handles that are kept show as growth', async () => {
  const { bytes } = await (await actor({ flags })).run(growth, newTarget(), 3000, true)
  expect(bytes).toBeGreaterThan(MOST_BYTES)
})

/** Gives the turns that 64 processes counted in one file, and those that each says it had. */
async function takeTurns(library, enough) {
  const target = newTarget()
  writeFileSync(target, JSON.stringify(Array(64).fill(0)))
  const join = async (x, library, target, me, enough) => {
    let [mine, least] = [0, 0]
    const turn = (turns) => {
      turns[me]++
      least = Math.min(...turns)
    }
    for (; least < 10 && mine < enough; mine++)
      await x[library].mutate(target, turn, { lock: { timeout: 120_000 } })
    return mine
  }
  const had = await Promise.all(
    (await actors(64)).map((each, i) => each.run(join, library, target, i, enough)),
  )
  return { had, counted: JSON.parse(readFileSync(target, 'utf8')) }
}

test('64 processes all make progress', async () => {
  // Each keeps coming back until all have had 10 turns, so one that starved would never let the rest end.
  const { had, counted } = await takeTurns('json', Infinity)
  expect(counted).toEqual(had)
  expect(Math.min(...had)).toBeGreaterThanOrEqual(10)
})

test('control: 64 naive processes lose turns', async () => {
  const { had, counted } = await takeTurns('naive', 10)
  expect(counted).not.toEqual(had)
})
