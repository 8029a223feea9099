// Processes of the last release and of this one, on the same files at the same time.
import fs from 'node:fs'
import { createRequire } from 'node:module'
import { join } from 'node:path'
import { describe, expect } from 'vitest'
import { actor, actors } from '../support/actor.js'
import { installable, posix } from '../support/needs.js'
import { fileWith, scratch } from '../support/scratch.js'
import { CRASHES, playUntil } from './crashes.js'
import { BOTH_WAYS, releaseTest, version } from './versions.js'

function npmPackage(name) {
  const found = createRequire(import.meta.url).resolve.paths(name)
  return installable(
    name,
    found.some((dir) => fs.existsSync(join(dir, name))),
    'npm run build',
  )
}

const BACKENDS = {
  lockfile: { needs: [], requests: [{}, { mode: 'shared' }, { permits: 1 }] },
  flock: { needs: [npmPackage('fs-ext')], requests: [{}, { mode: 'shared' }] },
  fcntl: { needs: [], requests: [{}, { mode: 'shared' }] },
  advisory: { needs: [], requests: [{}] },
}

/** Runs in an actor. */
async function holdAll(_, anchor, name, requests) {
  const load = process.getBuiltinModule('node:module').createRequire(anchor)
  const backend = load(`@x/lock/${name}`)[name]()
  globalThis.held = await Promise.all(
    requests.map(({ file, options }) =>
      load('@x/lock').acquire(file, { ...options, backend, label: 'first' }),
    ),
  )
}

describe.each(BOTH_WAYS)('%s, then %s', (first, second) => {
  for (const [name, { needs, requests }] of Object.entries(BACKENDS)) {
    releaseTest(posix, ...needs)(`${name}: a holder excludes and is seen, until it is killed`, async () => {
      const dir = scratch()
      const held = requests.map((options, index) => ({ file: join(dir, String(index)), options }))
      const holder = await actor()
      await holder.run(holdAll, version(first).anchor, name, held)

      const { acquire, inspect, tryAcquire } = version(second).load('lock')
      const backend = version(second).load(`lock/${name}`)[name]()
      for (const { file, options } of held) {
        expect(await tryAcquire(file, { backend })).toBeNull()
        expect((await inspect(file, { backend })).holders).toMatchObject([
          { pid: holder.pid, label: 'first' },
        ])
        const alike = await tryAcquire(file, { ...options, backend })
        expect(alike !== null).toBe(options.mode === 'shared')
        await alike?.release()
      }
      await holder.kill()
      // Shorter than any lease, so the death must have been seen.
      for (const { file } of held) await (await acquire(file, { backend, timeout: 4000 })).release()
    })
  }

  releaseTest(posix)('a transaction that is killed at any step is finished or undone', () => {
    const { transactionSync } = version(second).load('atomic-json')
    const outcomes = []
    // Every other step, to keep this quick. The storm falls on the rest.
    for (let step = 1, killed = true; killed; step += 2) {
      const dir = scratch()
      const files = ['a.json', 'b.json'].map((name) => join(dir, name))
      for (const file of files) fs.writeFileSync(file, '{"n":1}')
      killed = playUntil(step, version(first).anchor, dir, CRASHES.transaction.write)
      transactionSync(files, ([a, b]) => {
        expect(a).toEqual(b)
        if (killed) outcomes.push(a.n)
      })
    }
    expect(outcomes.join('')).toMatch(/^1+2+$/)
  })

  releaseTest(posix)(
    'a paused transaction that the other finishes and builds on is acknowledged',
    async () => {
      const dir = scratch()
      const files = ['a.json', 'b.json'].map((name) => join(dir, name))
      for (const file of files) fs.writeFileSync(file, '{"n":0}')
      const paused = await actor()
      const result = paused.run(
        (x, anchor, files) => {
          x.intercept(({ name, args }, proceed) => {
            const result = proceed()
            if (name !== 'rename' || !args[1].includes('committed')) return result
            x.say('committed')
            x.freeze()
          })
          const { transactionSync } = process.getBuiltinModule('node:module').createRequire(anchor)(
            '@x/atomic-json',
          )
          transactionSync(files, (documents) => documents.forEach((each) => void each.n++))
        },
        version(first).anchor,
        files,
      )
      await Promise.race([paused.heard('committed'), result])
      for (const file of files) fs.rmSync(`${file}.lock`)
      version(second)
        .load('atomic-json')
        .transactionSync(files, (documents) => documents.forEach((each) => void each.n++))
      paused.thaw()
      // The loss of the lock may be reported, but not a doubt about the change.
      await result.catch((error) => expect(error).toMatchObject({ code: 'ELOCKLOST', committed: true }))
      expect(files.map((file) => fs.readFileSync(file, 'utf8'))).toEqual(['{"n":2}', '{"n":2}'])
      // The last release does not remove a stage's .gitignore, so that waits for this one's next write.
      version('current')
        .load('atomic-json')
        .transactionSync(files, () => {})
      expect(fs.readdirSync(dir).sort()).toEqual(['a.json', 'b.json'])
    },
  )

  releaseTest(posix)('a release is found, kept while it is pinned, and then removed', async () => {
    const [one, other] = [first, second].map((name) => version(name).load('atomic-file'))
    const root = scratch()
    const publish = (from, text) =>
      from.publishDirectory(root, (dir) => fs.writeFileSync(join(dir, 'v'), text))
    const { path } = await publish(one, '1')
    await (await other.pinDirectory(root)).release()
    const pin = await one.pinDirectory(root)
    await publish(other, '2')
    expect(fs.readFileSync(join(pin.path, 'v'), 'utf8')).toBe('1')
    await pin.release()
    await publish(other, '3')
    expect([fs.existsSync(path), fs.readFileSync(join(root, 'current/v'), 'utf8')]).toEqual([false, '3'])
  })
})

/** Runs in an actor. Each call adds one, with the lock or by a bare read and write. Gives the errors. */
async function addOften(x, anchor, file, way) {
  const load = process.getBuiltinModule('node:module').createRequire(anchor)
  const bare = async () => {
    const { n } = JSON.parse(x.fs.readFileSync(file, 'utf8'))
    x.say('read')
    if (way === 'unlocked') await x.hear('write')
    else await new Promise(setImmediate)
    await load('@x/atomic-file').writeFile(file, JSON.stringify({ n: n + 1 }), { fsync: false })
  }
  const lock = { timeout: Infinity }
  const add = {
    mutate: () => load('@x/atomic-json').mutate(file, (doc) => void doc.n++, { lock }),
    mutateSync: () => load('@x/atomic-json').mutateSync(file, (doc) => void doc.n++, { lock }),
    withLock: () => load('@x/lock').withLock(`${file}.guard`, bare, lock),
    unlocked: bare,
  }[way]
  x.say('loaded')
  await x.hear('go')
  const outcomes = []
  while (outcomes.length < (way === 'unlocked' ? 1 : 100)) outcomes.push(await x.outcomeOf(add))
  return outcomes.filter(({ code }) => code !== 'ok')
}

/** Three processes of each version start together. */
async function contend(way) {
  const [file, all] = [fileWith('{"n":0}'), await actors(6)]
  const runs = all.map((each, index) =>
    each.run(addOften, version(BOTH_WAYS[0][index % 2]).anchor, file, way),
  )
  for (const [heard, told] of [['loaded', 'go'], ...(way === 'unlocked' ? [['read', 'write']] : [])]) {
    await Promise.all(all.map((each) => each.heard(heard)))
    for (const each of all) each.tell(told)
  }
  const errors = (await Promise.all(runs)).flat()
  return { errors, ...JSON.parse(fs.readFileSync(file, 'utf8')) }
}

for (const way of ['mutate', 'mutateSync', 'withLock']) {
  releaseTest(posix)(`every contended ${way} of old and new processes succeeds, and counts`, async () => {
    expect(await contend(way)).toEqual({ errors: [], n: 600 })
  })
}

releaseTest(posix)('control: without the lock, six updates count as one', async () => {
  expect(await contend('unlocked')).toEqual({ errors: [], n: 1 })
})
