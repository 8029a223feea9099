// Real processes run the real protocols, one file operation at a time, in an order drawn from a seed.
import { existsSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { transaction } from '@x/atomic-json'
import { describe, expect } from 'vitest'
import { actor, actors } from '../support/actor.js'
import { hold, newTarget } from '../support/locking.js'
import { procfs, testWith } from '../support/needs.js'
import { scratch } from '../support/scratch.js'

const SEEDS = Number(process.env.SEEDS ?? 150)

/** Runs in an actor. Stops before each operation that another process could notice, or be noticed by. */
function stepped(x, source, weakening, ...values) {
  const pause = (news) => {
    x.say('at', news)
    x.freeze()
  }
  const shared = ['open', 'write', 'lstat', 'readdir', 'mkdir', 'rmdir', 'unlink', 'rename']
  const restore = x.intercept(x.weakenings[weakening], ({ name, path }, proceed) => {
    if (shared.includes(name) && !path?.startsWith('/proc')) pause({ before: name })
    return proceed()
  })
  const noLock = {
    name: 'none',
    supports: { files: false, shared: false, sync: true },
    attempt: () => ({ release() {} }),
  }
  const unlocked = { fsync: false, lock: { backend: noLock, name: 'none' } }
  try {
    x.say('at', {
      done: true,
      value: new Function(`return ${source}`)()({ ...x, pause, unlocked }, ...values),
    })
  } catch ({ code, message }) {
    x.say('at', { done: true, error: { code, message } })
  } finally {
    restore()
  }
}

function randomFrom(seed) {
  let state = Math.imul(seed, 0x9e3779b1) | 1
  return (below) => {
    state ^= state << 13
    state ^= state >>> 17
    state ^= state << 5
    return (state >>> 0) % below
  }
}

/**
 * Gives each contender's last news. One runs for a short or a long stretch while the rest are paused,
 * and in some schedules one dies. `onNews(index, news)` hears everything in the order it happened.
 */
async function schedule(cast, parts, random, weakening, onNews = () => {}) {
  const news = []
  for (const [i, [part, ...values]] of parts.entries()) {
    cast[i].run(stepped, String(part), weakening, ...values)
    news[i] = await cast[i].heard('at')
  }
  let untilDeath = random(5) === 0 ? random(40 * parts.length) : -1
  for (;;) {
    const running = [...news.keys()].filter((i) => !news[i].done)
    if (running.length === 0) return news
    const i = running[random(running.length)]
    for (let steps = 1 + random([3, 12, 60][random(3)]); steps > 0 && !news[i].done; steps--) {
      if (untilDeath-- === 0) {
        await cast[i].kill()
        cast[i] = await actor()
        news[i] = { ...news[i], done: true, died: true }
      } else {
        cast[i].thaw()
        news[i] = await cast[i].heard('at')
      }
      onNews(i, news[i])
      // The worst place for a pause is between a judgement and the act that rests on it.
      if (news[i].before === 'rename' && random(3) > 0) break
    }
  }
}

/** The first seed whose schedule breaks the scenario, with what went wrong. */
async function firstFailure(scenario, weakening, seeds, kind = /./) {
  const [cast, parent] = [await actors(3), scratch()]
  const play = await scenario()
  for (let seed = 1; seed <= seeds; seed++) {
    const random = randomFrom(seed)
    const run = (parts, onNews) =>
      schedule(cast, parts.slice(0, random(4) === 0 ? 2 : 3), random, weakening, onNews)
    const problem = await play(mkdtempSync(join(parent, 'run-')), run, random)
    if (problem && kind.test(problem)) return `seed ${seed}: ${problem}`
  }
  return undefined
}

const visit = (x, target, options) => {
  const lock = x.lock.tryAcquireSync(target, options)
  if (!lock) return false
  x.pause({ inside: true })
  x.pause({ inside: true })
  x.pause({})
  lock.release()
  return true
}

const locking = (optionsOf, isAllowed, stale) => async () => {
  const [dead, holder] = [newTarget(), await actor()]
  await holder.run(hold, dead)
  await holder.kill()
  return async (dir, run, random) => {
    const target = join(dir, 'data')
    if (stale || random(3) === 0)
      writeFileSync(`${target}.lock`, readFileSync(`${dead}.lock`), { mode: 0o444 })
    const options = [0, 1, 2].map(optionsOf)
    const inside = new Set()
    let problem
    const ends = await run(
      options.map((each) => [visit, target, each]),
      (i, news) => {
        if (news.inside && !news.died) inside.add(i)
        else inside.delete(i)
        if (!isAllowed([...inside].map((each) => options[each]))) problem = `${[...inside]} held together`
      },
    )
    if (ends.every(({ value }) => value === false)) return 'nobody got a free lock'
    return problem ?? ends.find(({ error }) => error)?.error.message
  }
}

const add = (x, path, id) =>
  void x.json.mutateSync(path, (ids) => void ids.push(id), { ...x.unlocked, initial: [] })
const addToBoth = (x, paths, id) =>
  x.json.transactionSync(paths, (both) => both.forEach((ids) => void ids.push(id)), x.unlocked)
const takeAll = (x, path) => {
  let taken
  const remove = (text = '[]') => {
    taken = JSON.parse(text)
    return null
  }
  x.file.transformFileSync(path, remove, x.unlocked)
  return taken
}

/** An acknowledged id is there once, a refused one is not, and a killed writer's may be either. */
function wrongCount(id, { error, died }, found) {
  if (error && error.code !== 'ELOCKLOST') return error.message
  const count = found.filter((each) => each === id).length
  return (died ? count > 1 : count !== (error ? 0 : 1)) ? `${id} is in [${found}] ${count} times` : undefined
}

const fence = () => async (dir, run, random) => {
  const path = join(dir, 'ids')
  writeFileSync(path, '[9]')
  const deleting = random(2) === 0
  const ends = await run([deleting ? [takeAll, path] : [add, path, 0], [add, path, 1], [add, path, 2]])
  // What a killed deleter took is not known.
  if (deleting && ends[0].died) return undefined
  const found = [
    ...(existsSync(path) ? JSON.parse(readFileSync(path, 'utf8')) : []),
    ...(ends[0].value ?? []),
  ]
  return [
    wrongCount(9, {}, found),
    ...ends.map((end, id) => !(deleting && id === 0) && wrongCount(id, end, found)),
  ].find(Boolean)
}

const severalFiles = () => async (dir, run, random) => {
  const paths = [join(dir, 'a'), join(dir, 'b')]
  for (const path of paths) writeFileSync(path, '[]')
  const lone = random(2)
  const ends = await run([
    [addToBoth, paths, 0],
    [add, paths[lone], 1],
    [addToBoth, paths.toReversed(), 2],
  ])
  const both = await transaction(paths, (documents) => structuredClone(documents), { fsync: false })
  const torn = [0, 2].find((id) => both[0].includes(id) !== both[1].includes(id))
  if (torn !== undefined) return `${torn} is in one file only`
  return ends.map((end, id) => wrongCount(id, end, both[lone])).find(Boolean)
}

const writerIsAlone = (held) => held.length < 2 || held.every(({ mode }) => mode === 'shared')

describe.each([
  ['the takeover', locking(() => ({}), writerIsAlone, true), 'no sweep of claims'],
  [
    'sharing',
    locking((i) => ({ mode: i === 0 ? 'exclusive' : 'shared' }), writerIsAlone),
    'no look for readers',
  ],
  [
    'permits',
    locking(
      () => ({ permits: 1 }),
      (held) => held.length <= 1,
    ),
    'no count of permits',
  ],
  ['the fence, with no lock at all', fence, 'no sweep of the stage'],
  ['several files, with no lock at all', severalFiles, 'no recovery'],
])('%s', (_, scenario, weakening) => {
  testWith(procfs)(`holds through ${SEEDS} schedules`, async () => {
    expect(await firstFailure(scenario, 'none', SEEDS)).toBeUndefined()
  })

  testWith(procfs)(`control: fails within as many with ${weakening}`, async () => {
    const harm = /held together|times|one file only/
    expect(await firstFailure(scenario, weakening, SEEDS, harm)).toMatch(harm)
  })
})
