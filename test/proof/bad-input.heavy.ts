// Plants damaged and hostile lock records, entries and transaction records, and then works beside them.
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from 'node:fs'
import { dirname, join } from 'node:path'
import fc from 'fast-check'
import { expect } from 'vitest'
import { actor } from '../support/actor.js'
import { hold, newTarget } from '../support/locking.js'
import { procfs, testWith } from '../support/needs.js'
import { scratch } from '../support/scratch.js'

const RUNS = Number(process.env.SEEDS ?? 600)

/** `dead` is the record of a real holder that was killed. Everything planted is a near miss of the real thing. */
function plantings(dead) {
  const odd = fc.constantFrom('0', '1', '-1', '2147483647', '4294967295', '9'.repeat(25), '..', '', '1e3')
  const owner = fc.oneof(
    fc.constant(dead.owner),
    fc.tuple(fc.nat(5), odd).map(([at, part]) => dead.owner.split('-').with(at, part).join('-')),
  )
  const record = fc
    .tuple(
      owner,
      fc.dictionary(
        fc.constantFrom(...Object.keys(dead), 'label', '__proto__'),
        fc.jsonValue({ maxDepth: 1 }),
        { maxKeys: 2 },
      ),
    )
    .map(([owner, changes]) => `${JSON.stringify({ ...dead, owner, ...changes })}\n`)
  const file = fc.constantFrom(
    'data',
    'data',
    '../outside/victim',
    'victim',
    'link/victim',
    '.',
    '',
    'no/such',
    'a\0b',
    'x'.repeat(5000),
  )
  const pointer = fc
    .oneof(
      { weight: 5, arbitrary: fc.array(file, { maxLength: 3 }) },
      fc.jsonValue({ maxDepth: 1 }),
      fc.constant(Array(5000).fill('data')),
    )
    .map((files) =>
      JSON.stringify({ 'x-transaction': 1, files, self: files?.indexOf?.('data'), homeInode: '1' }),
    )
  const damaged = (text) =>
    fc.oneof(
      { weight: 4, arbitrary: text },
      fc
        .tuple(text, fc.nat(200), fc.string({ unit: 'binary', maxLength: 3 }))
        .map(([whole, at, rest]) => whole.slice(0, at) + rest),
      fc.constantFrom(`{"x-lock":${'['.repeat(8000)}\n`, '\0'.repeat(3 << 20), '['.repeat(1 << 20)),
    )
  const thing = (text) =>
    fc.oneof(
      { weight: 5, arbitrary: fc.record({ text: damaged(text), mode: fc.constantFrom(0o444, 0o644) }) },
      fc.record({ link: fc.constantFrom('outside', 'outside/victim', 'outside/missing') }),
      fc.constant({ directory: true }),
    )
  const entries = (kinds, text) =>
    fc
      .tuple(
        fc.oneof({ weight: 4, arbitrary: fc.constant('0') }, odd),
        owner,
        fc.array(fc.tuple(fc.constantFrom(...kinds, 'notes'), thing(text)), { maxLength: 4 }),
      )
      .map(([number, owner, things]) =>
        things.map(([kind, each]) => [`${kind}.1.${number}.10000.${owner}.id`, each]),
      )
  const inside = (directory, contents) =>
    fc.oneof(
      {
        weight: 6,
        arbitrary: contents.map((all) => all.map(([name, each]) => [`${directory}/${name}`, each])),
      },
      thing(record).map((each) => [[directory, each]]),
    )
  return fc.oneof(
    thing(record).map((each) => [['data.lock', each]]),
    inside('data.lock.d', entries(['claim', 'reader', 'permit', 'ticket'], record)),
    inside(
      '.data.stage',
      entries(['write', 'fence', 'removal', 'pointer', 'pointer', 'part', 'pending', 'committed'], pointer),
    ),
  )
}

function plant(home, things) {
  for (const [name, { text, mode, link, directory }] of new Map(things)) {
    const path = join(home, 'work', name)
    mkdirSync(dirname(path), { recursive: true })
    if (link) symlinkSync(join(home, link), path)
    else if (directory) mkdirSync(path)
    else writeFileSync(path, text, { mode })
    if (!link) utimesSync(path, 1, 1)
  }
}

const snapshot = (dir) =>
  readdirSync(dir, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name))
    .sort()
    .map((path) => [path, readFileSync(path, 'utf8')])

/** Runs in an actor. Gives what went wrong. */
async function workBeside(x, path, weakening) {
  const problems = []
  const { kill } = process
  process.kill = (pid, signal) => (signal === 0 && pid > 0 ? kill(pid, 0) : problems.push(`signalled ${pid}`))
  const restore = x.intercept(x.weakenings[weakening])
  const began = process.cpuUsage()
  const lock = { timeout: 0 }
  for (const work of [
    () => x.lock.inspect(path),
    () => x.lock.withLock(path, () => {}, { ...lock, permits: 2 }),
    () => x.file.transformFile(path, () => 'next', { lock, fsync: false }),
    () => x.file.writeFile(path, 'last', { fsync: false }),
  ]) {
    await work().catch(
      (error) => /^E[A-Z]+$/.test(error.code) || problems.push(`unclear error: ${error.stack}`),
    )
  }
  restore()
  process.kill = kill
  if (process.cpuUsage(began).user > 5e6) problems.push('took over 5 s of CPU')
  return problems
}

async function problemsFound(weakening) {
  const [target, holder] = [newTarget(), await actor()]
  await holder.run(hold, target)
  await holder.kill()
  const dead = JSON.parse(readFileSync(`${target}.lock`, 'utf8'))
  const [worker, parent] = [await actor({ flags: ['--max-old-space-size=64'] }), scratch()]

  for (const things of fc.sample(plantings(dead), { seed: 8, numRuns: RUNS })) {
    const home = mkdtempSync(join(parent, 'run-'))
    const id = `1.0.10000.${dead.owner}.id`
    // Outside are the very names that we would delete or rename, if we could be led there.
    const bait = ['victim', 'file', `fence.${id}`, `claim.${id}`, `.victim.stage/part.${id}`]
    plant(home, [
      ...bait.map((name) => [`../outside/${name}`, { text: 'bait' }]),
      ['victim', { text: 'bait' }],
      ['link', { link: 'outside' }],
    ])
    plant(home, [['data', { text: 'first' }], ...things])
    const before = snapshot(join(home, 'outside'))
    const notOurs = things
      .filter(([name, { text }]) => text !== undefined && name.includes('/notes.'))
      .map(([name]) => name)

    const problems = await worker.run(workBeside, join(home, 'work/data'), weakening)
    if (String(snapshot(join(home, 'outside'))) !== String(before)) problems.push('changed a file outside')
    if (readFileSync(join(home, 'work/victim'), 'utf8') !== 'bait') problems.push('changed a neighbour')
    const last = new Map(things)
    if (notOurs.some((name) => last.get(name).text !== undefined && !existsSync(join(home, 'work', name))))
      problems.push("deleted a stranger's file")
    if (problems.length > 0) return `${problems} with ${JSON.stringify(things).slice(0, 2000)}`
  }
  return undefined
}

testWith(procfs)(`${RUNS} plantings make us signal, follow, delete and replace nothing`, async () => {
  expect(await problemsFound('none')).toBeUndefined()
})

testWith(procfs)('control: the checker catches a protocol that follows symlinks', async () => {
  expect(await problemsFound('symlinks followed')).toMatch(/changed a file outside/)
})
