// Whatever a program could use in the last release is still there, and gives the same answer.
import { spawnSync } from 'node:child_process'
import fs from 'node:fs'
import { join } from 'node:path'
import { pipeline } from 'node:stream/promises'
import { expect } from 'vitest'
import { z } from 'zod'
import { posix } from '../support/needs.js'
import { scratch } from '../support/scratch.js'
import { releaseTest, version } from './versions.js'

const textOf = (...path) => fs.readFileSync(join(...path), 'utf8')

/** Gives `[entry, names]` for each documented entry point of the release. A type's name starts with "type". */
const listing = () =>
  textOf(version('old').dir, 'test/public-api.txt')
    .split(/^@x\//m)
    .slice(1)
    .map((block) => block.trim().split('\n  '))
    .map(([entry, ...names]) => [entry, names])

releaseTest()('every exported value is still there, through import and require', async () => {
  expect(listing()).toHaveLength(17)
  for (const [entry, names] of listing()) {
    const values = names.filter((name) => !name.startsWith('type ') && name !== 'module.exports')
    const [imported, required] = [await import(`@x/${entry}`), version('current').load(entry)]
    for (const name of values) {
      const kind = name === 'default' ? 'function' : typeof version('old').load(entry)[name]
      expect(imported[name], `${entry}: ${name}`).toBeTypeOf(kind)
      expect(name === 'default' ? required : required[name], `${entry}: ${name}`).toBeTypeOf(kind)
    }
  }
})

releaseTest()("every exported type is still there, and the release's manual still type-checks", () => {
  const { dir } = version('current')
  const types = listing().map(([entry, names]) => {
    const wanted = names.filter((name) => name.startsWith('type '))
    return `import { ${wanted.join(', ')} } from '@x/${entry}'`
  })
  const samples = fs
    .readdirSync(join(dir, 'docs'), { recursive: true })
    .filter((page) => page.endsWith('.md'))
    .flatMap((page) =>
      [...textOf(dir, 'docs', page).matchAll(/^```ts\n(.*?)^```/gms)].map(([, code]) => code),
    )
  const files = [...types, ...samples, textOf(dir, 'test/install/consumer/typed.mts')].map((code, index) => {
    fs.writeFileSync(join(dir, `sample-${index}.mts`), code)
    return join(dir, `sample-${index}.mts`)
  })
  const flags =
    '--ignoreConfig --noEmit --strict --skipLibCheck --module nodenext --target es2023 --types node'
  const tsc = spawnSync(process.execPath, ['node_modules/typescript/bin/tsc', ...flags.split(' '), ...files])
  expect({ status: tsc.status, output: String(tsc.stdout) }).toEqual({ status: 0, output: '' })
})

const { signal } = new AbortController()
const owner = { uid: process.getuid?.() ?? 0, gid: process.getgid?.() ?? 0 }
const commit = { mode: 0o640, fsync: false, inPlace: true }
const waiting = { timeout: 5000, signal, label: 'mine', onWait() {} }
const holding = (x, options, use) => x.lock.withLock(x.f, use, options)

/** Each is given the packages and `f`, a file that holds `{ "n": 1 }`. Together they pass every option. */
const CALLS = {
  'lock options': (x) =>
    holding(
      x,
      { ...waiting, permits: 2, lockPath: `${x.f}.x`, backend: x.lockfile({ lease: 500 }) },
      async () => {
        const { locked, holders } = await x.lock.inspect(x.f, { lockPath: `${x.f}.x` })
        return [locked, holders.map(({ pid, label, mode }) => [pid, label, mode])]
      },
    ),
  handle: (x) => holding(x, { mode: 'shared' }, (lock) => [lock.mode, lock.recovered, lock.signal.aborted]),
  tryAcquire: (x) => holding(x, {}, () => x.lock.tryAcquire(x.f)),
  'write options': (x) =>
    x.file.writeFile(x.f, '6869', { ...commit, chown: owner, encoding: 'hex', lock: true }),
  'stream options': (x) =>
    pipeline(
      ['a', 'b'],
      x.file.createWriteStream(x.f, { ...commit, highWaterMark: 1, signal, lock: waiting }),
    ),
  'transform options': async (x) =>
    (await x.file.transformFile(x.f, (bytes) => bytes.subarray(2), { ...commit, encoding: null })).changed,
  'a lent lock': (x) => holding(x, {}, (lock) => x.json.mutate(x.f, (doc) => void doc.n++, { lock })),
  'JSON options': (x) => {
    const options = { ...commit, initial: {}, indent: 4, bigint: true, maxBytes: 99, lock: waiting }
    return x.json.mutate(`${x.f}2`, (doc) => ({ ...doc, big: 2n ** 60n }), { ...options, schema: z.any() })
  },
  jsonFile: async (x) => {
    const file = x.json.jsonFile(x.f)
    await file.write({ n: 5 })
    return [file.mutateSync((doc) => void doc.n++), await file.read(), await file.remove()]
  },
  transaction: (x) =>
    x.json.transaction([x.f, `${x.f}2`], ([a, b]) => void Object.assign(b, a), { initial: {} }),
  ELOCKTIMEOUT: (x) => holding(x, {}, () => x.lock.acquire(x.f, { timeout: 0 })),
  ELOCKLOST: (x) => holding(x, {}, (lock) => fs.rmSync(`${x.f}.lock`) ?? lock.assertHeld()),
  ELOCKBACKEND: (x) => x.lock.acquire(x.f, { backend: x.advisory(), mode: 'shared' }),
  ELOCKFOREIGN: (x) => x.lock.acquire('other', { lockPath: x.f }),
  ELOCKPERMITS: (x) => holding(x, { permits: 2 }, () => x.lock.acquire(x.f, { permits: 3 })),
  EDEADLK: (x) => holding(x, {}, () => x.json.mutateSync(x.f, () => {})),
  ERR_INVALID_ARG_VALUE: (x) => x.file.writeFile(x.f, '', { mod: 1 }),
  ERR_INVALID_RETURN_VALUE: (x) => x.lock.withLockSync(x.f, async () => {}),
  ENOENT: (x) => x.json.read(`${x.f}2`),
  EISDIR: (x) => x.file.writeFile(x.dir, ''),
  EILSEQ: (x) => fs.writeFileSync(x.f, Buffer.of(255)) ?? x.file.transformFile(x.f, (text) => text),
  ERELEASEFOREIGN: (x) =>
    fs.writeFileSync(join(x.dir, 'current'), '') ?? x.file.publishDirectory(x.dir, () => {}),
  EJSONPARSE: (x) => fs.writeFileSync(x.f, '{"n":') ?? x.json.read(x.f),
  EJSONSCHEMA: (x) => x.json.read(x.f, { schema: z.string() }),
  EJSONVALUE: (x) => x.json.write(x.f, { n: Number.NaN }),
  EJSONRETURN: (x) => x.json.mutate(x.f, (doc) => doc.n++),
  EJSONLIMIT: (x) => x.json.read(x.f, { maxBytes: 2 }),
}

const filesIn = (dir) =>
  fs
    .readdirSync(dir, { withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ name }) => [name, textOf(dir, name), fs.statSync(join(dir, name)).mode])

async function outcomeOf(call, { load }) {
  const [lock, file, json, dir] = [load('lock'), load('atomic-file'), load('atomic-json'), scratch()]
  const x = { lock, file, json, ...load('lock/lockfile'), ...load('lock/advisory'), dir, f: join(dir, 'f') }
  fs.writeFileSync(x.f, '{ "n": 1 }')
  try {
    return { value: await call(x), files: filesIn(dir) }
  } catch (error) {
    const kinds = Object.entries({ LockError: lock.LockError, JsonError: json.JsonError, TypeError })
    const classes = kinds.filter(([, kind]) => error instanceof kind).map(([name]) => name)
    return { code: error.code, classes, files: filesIn(dir) }
  }
}

for (const [name, call] of Object.entries(CALLS)) {
  releaseTest(posix)(`the same outcome as in the release: ${name}`, async () => {
    const [old, current] = [await outcomeOf(call, version('old')), await outcomeOf(call, version('current'))]
    expect(old.code).toBe(name.startsWith('E') ? name : undefined)
    expect(current).toMatchObject(old.code ? { code: old.code, files: old.files } : old)
    expect(current.classes ?? []).toEqual(expect.arrayContaining(old.classes ?? []))
  })
}

/** Command lines that together use every action and flag. */
const COMMANDS = {
  'lock x-lock': [
    'run t --shared --permits 2 --timeout 100 --label me --backend lockfile --lock-path p -- echo ran',
    'run t -- false',
    'status t --json',
    'break t',
    'run t',
  ],
  'atomic-json atomic-json': [
    'set f.json a.b [1] --json --timeout 100',
    'incr f.json /a/b/0 2',
    'merge f.json {"c":"d","e":1}',
    'unset f.json -- e',
    'get f.json --json',
    'get f.json missing',
  ],
  'shell-atomic shell-atomic': [
    'run --dir t --shell sh --no-login --exclude S* --definitions --cwd / --env A=1 --marker M -- printenv A',
    'write --path f --from true',
    'capture --path f --exclude S*',
    'restore --path f',
    'init --dir t',
    'wrap --dir t -- true',
    'dispose --dir t',
  ],
}

for (const [names, lines] of Object.entries(COMMANDS)) {
  const [entry, command] = names.split(' ')
  releaseTest(posix)(`${command} keeps its actions, flags and exit statuses`, () => {
    const [old, current] = ['old', 'current'].map((name) => {
      const [bin, cwd] = [version(name).bin(entry, command), scratch()]
      return ['--help', ...lines].map((line) => {
        const { status, stdout } = spawnSync(process.execPath, [bin, ...line.split(' ')], {
          cwd,
          encoding: 'utf8',
        })
        return { line, status, stdout }
      })
    })
    for (const flag of old[0].stdout.match(/--[a-z-]+/g)) expect(current[0].stdout).toContain(flag)
    for (const [index, { line, status, stdout }] of old.entries()) {
      expect(current[index]).toMatchObject({ line, status })
      // Help and scripts may be reworded, and a report may gain fields.
      if (line.startsWith('status'))
        expect(JSON.parse(current[index].stdout)).toMatchObject(JSON.parse(stdout))
      else if (/^(run|get|incr)/.test(line)) expect(current[index].stdout).toBe(stdout)
    }
  })
}
