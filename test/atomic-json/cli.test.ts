import { execFile, execFileSync, spawnSync } from 'node:child_process'
import fs, {
  existsSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs'
import { dirname, join } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import { acquire } from '@x/lock'
import { advisory } from '@x/lock/advisory'
import { expect, test, vi } from 'vitest'
import { main } from '../../packages/atomic-json/dist/cli.js'
import manifest from '../../packages/atomic-json/package.json' with { type: 'json' }
import * as naive from '../fixtures/naive.js'
import { actors } from '../support/actor.js'
import { namespaces, posix, program, testWith } from '../support/needs.js'
import { fileWith, scratch } from '../support/scratch.js'

const bin = fileURLToPath(new URL('../../packages/atomic-json/bin/atomic-json.js', import.meta.url))

const spawned = (args, input = '') =>
  new Promise((resolve) => {
    const child = execFile(process.execPath, [bin, ...args], (_, stdout, stderr) =>
      resolve({ status: child.exitCode, stdout, stderr }),
    )
    child.stdin.on('error', () => {}).end(input)
  })

// Each command that prints from this process adds a listener.
process.stdout.setMaxListeners(0)

/** A command that needs no process of its own runs in this one, at a hundredth of the cost. */
async function cli(args, input?) {
  if (input !== undefined || args.includes('-')) return spawned(args, input)
  const spies = [process.stdout, process.stderr].map((stream) =>
    vi.spyOn(stream, 'write').mockImplementation((_, written) => written?.() ?? true),
  )
  const status = await main(args)
  const [stdout, stderr] = spies.map(({ mock }) => mock.calls.map(([text]) => text).join(''))
  vi.restoreAllMocks()
  return { status, stdout, stderr }
}

const done = (stdout = '') => ({ status: 0, stdout, stderr: '' })

test('two concurrent sets on a missing file keep both keys, 3 times', async () => {
  for (let trial = 0; trial < 3; trial++) {
    const path = join(scratch(), 'config', 'env.json')
    const results = await Promise.all([
      spawned(['set', path, 'env.A', '1']),
      spawned(['set', path, 'env.B', '2']),
    ])
    expect(results).toEqual([done(), done()])
    expect(JSON.parse(readFileSync(path, 'utf8'))).toEqual({ env: { A: '1', B: '2' } })
    expect(readdirSync(dirname(path))).toEqual(['env.json'])
    if (process.platform !== 'win32') expect(statSync(path).mode & 0o777).toBe(0o600)
  }
})

test('control: two that read, patch and rename lose a key, and both succeed', async () => {
  const path = fileWith()
  const children = await actors(2)
  const set = async (x, path, key) => {
    const doc = x.fs.existsSync(path) ? JSON.parse(x.fs.readFileSync(path, 'utf8')) : {}
    x.say('read')
    await x.hear('write')
    x.fs.writeFileSync(path + key, JSON.stringify({ ...doc, [key]: 1 }))
    x.fs.renameSync(path + key, path)
  }
  const sets = children.map((child, key) => child.run(set, path, key))
  for (const child of children) await child.heard('read')
  for (const [key, child] of children.entries()) {
    child.tell('write')
    await sets[key]
  }
  expect(Object.keys(JSON.parse(readFileSync(path, 'utf8')))).toHaveLength(1)
})

test('concurrent incr commands each print a number of their own', async () => {
  const path = fileWith()
  const results = await Promise.all(Array.from({ length: 8 }, () => spawned(['incr', path, 'n'])))
  expect(results.map(({ stdout }) => stdout).sort()).toEqual([1, 2, 3, 4, 5, 6, 7, 8].map((n) => `${n}\n`))
})

const ID = '1234567890123456789'

test.each([
  ['{"a": 1} // c', ['set', 'a', '007'], '{"a": "007"} // c'],
  ['{"a":1}', ['set', 'a', ''], '{"a":""}'],
  ['{"a":1}', ['set', 'a', '-5', '--json'], '{"a":-5}'],
  ['{"a":1}', ['set', 'a', '--', '--json'], '{"a":"--json"}'],
  ['{"a":1}', ['set', '--json', 'a', `[1.0, ${ID}, 1e999]`], `{"a":[1.0,${ID},1e999]}`],
  ['{"a":[1]}', ['set', '/a/-', 'x'], '{"a":[1,"x"]}'],
  ['{"a":1}', ['set', '__proto__.x', 'y'], '{"a":1,"__proto__":{"x":"y"}}'],
  ['{"__proto__":1,"a":1}', ['unset', '__proto__'], '{"a":1}'],
  ['[1234567890123456701,1234567890123456702]', ['unset', '0'], '[1234567890123456702]'],
  ['{"a": 1.0}', ['unset', 'b.c'], '{"a": 1.0}'],
  ['{"a":{"b":1,"c":2.0}}', ['merge', `{"a":{"b":null,"d":${ID}}}`], `{"a":{"c":2.0,"d":${ID}}}`],
  ['{"a":1}', ['merge', '[1]'], '[1]'],
  [`{"n":${ID}}`, ['incr', 'n', '-9'], '{"n":1234567890123456780}', '1234567890123456780\n'],
  ['{"n":9007199254740991}', ['incr', 'n', '2'], '{"n":9007199254740993}', '9007199254740993\n'],
  ['{"n":1}', ['incr', 'n', '0.5'], '{"n":1.5}', '1.5\n'],
])('on %s, %j', async (before, [command, ...rest], after, stdout = '') => {
  const path = fileWith(before)
  expect(await cli([command, path, ...rest])).toEqual(done(stdout))
  expect(readFileSync(path, 'utf8')).toBe(after)
})

test.each([
  [['s'], 'a "b"\n'],
  [['s', '--json'], '"a \\"b\\""\n'],
  [['/list/0'], `${ID}\n`],
  [['list'], `[\n  ${ID},\n  1.0\n]\n`],
  [['__proto__'], 'null\n'],
])('get %j', async (args, stdout) => {
  const path = fileWith(`\ufeff{"s":"a \\"b\\"", "list":[${ID},1.0,], "__proto__":null} // c`)
  expect(await cli(['get', path, ...args])).toEqual(done(stdout))
})

test('- reads standard input, less one line end', async () => {
  const path = fileWith()
  expect(await cli(['set', path, 'secret', '-'], ' a\nb\n\r\n')).toEqual(done())
  expect(await cli(['merge', path, '-'], '{"n": 1}\n')).toEqual(done())
  expect(await cli(['get', path])).toEqual(done('{\n  "secret": " a\\nb\\n",\n  "n": 1\n}\n'))
})

test.each([
  [['get', 'nothing'], 1, 'nothing at /nothing'],
  [['frob'], 64, 'Expected a command'],
  [['set', 'a'], 64, 'set FILE KEY VALUE'],
  [['set', 'a', 'two', 'words'], 64, 'set FILE KEY VALUE'],
  [['set', '', 'x'], 64, 'empty part'],
  [['set', 'a', 'x', '--jsno'], 64, '--jsno'],
  [['set', 'a', 'x', '--timeout', '5s'], 64, '--timeout must be a number'],
  [['set', 'a', 'x', '--format', 'ini'], 64, '--format must be one of json'],
  [['set', 'a', 'x', '--backend', 'nope'], 64, '--backend must be one of'],
  [['restore', 'a'], 64, 'restore FILE.'],
  [['incr', 'a', 'one'], 64, 'BY must be a number'],
  [['incr', 'a'], 65, '/a is not a number'],
  [['set', 'a.b', 'x'], 65, '/a is not an object'],
  [['set', 'a', 'hunter2', '--json'], 65, 'VALUE is not valid JSON at line 1, column 1'],
  [['set', 'a', '-'], 65, 'Standard input is empty'],
  [['set', 'a', '-'], 65, 'not UTF-8', Buffer.from([0xe9])],
  [['merge', ' '], 65, 'PATCH is not valid JSON'],
])('%j exits %i and changes nothing', async ([command, ...rest], status, message, input?) => {
  const path = fileWith('{"a":"hunter2"}')
  const result = await cli([command, path, ...rest], input)
  expect(result).toEqual({ status, stdout: '', stderr: expect.stringContaining(message) })
  expect(result.stderr).not.toContain('hunter2')
  expect(readFileSync(path, 'utf8')).toBe('{"a":"hunter2"}')
})

test('a file that is corrupt, missing, no file or busy has its own status', async () => {
  const path = fileWith()
  expect(await cli(['unset', path, 'a'])).toEqual(done())
  expect(await cli(['get', path])).toMatchObject({ status: 66 })
  expect(await cli(['get', dirname(path)])).toMatchObject({ status: 74 })
  const lock = await acquire(path, { label: 'migration' })
  const busy = await spawned(['set', path, 'a', 'b', '--timeout', '20'])
  await lock.release()
  expect(busy).toMatchObject({ status: 75, stderr: expect.stringContaining('migration') })
  expect(existsSync(path)).toBe(false)
  writeFileSync(path, '{\n"a" 1}')
  const corrupt = await cli(['set', path, 'a', 'b'])
  expect(corrupt).toMatchObject({ status: 65, stderr: expect.stringContaining('line 2, column 5') })
})

test('--help and --version', async () => {
  expect(await cli(['--help'])).toEqual(done(expect.stringContaining('Usage: atomic-json')))
  expect(await cli(['--version'])).toEqual(done(`${manifest.version}\n`))
  expect(await cli([])).toMatchObject({ status: 64, stderr: expect.stringContaining('--help') })
})

test('unset waits for a file that an editor has moved aside', async () => {
  const path = fileWith('{"secret":"s"}')
  // The wait cannot run out, however late the save ends.
  vi.spyOn(process, 'uptime').mockReturnValue(process.uptime())
  renameSync(path, `${path}~`)
  const saved = setTimeout(50).then(() => writeFileSync(path, '{"secret":"s","theirs":1}'))
  const [outcome] = await Promise.all([cli(['unset', path, 'secret']), saved])
  expect([outcome, readFileSync(path, 'utf8')]).toEqual([done(), '{"theirs":1}'])
})

test.each([
  ['moved aside', (path) => renameSync(path, `${path}~`)],
  ['emptied', (path) => writeFileSync(path, '')],
  ['half written', (path) => writeFileSync(path, '{"a":')],
])('get waits for a file that an editor has %s', async (_, begin) => {
  const path = fileWith('{"a":1}')
  vi.spyOn(process, 'uptime').mockReturnValue(process.uptime())
  begin(path)
  const saved = setTimeout(50).then(() => writeFileSync(path, '{"a":2}'))
  const [outcome] = await Promise.all([cli(['get', path, 'a']), saved])
  expect(outcome).toMatchObject({ status: 0, stdout: '2\n' })
})

test('unset on a missing file creates nothing, not even its directory', async () => {
  const dir = scratch()
  expect(await cli(['unset', join(dir, 'a', 'b.json'), 'key'])).toEqual(done())
  expect(readdirSync(dir)).toEqual([])
})

test('a backup is kept up once it exists, is named by a parse error, and is restored', async () => {
  const path = fileWith()
  expect(await cli(['restore', path])).toMatchObject({
    status: 66,
    stderr: expect.stringContaining('no backup'),
  })
  expect(await cli(['set', path, 'a', '1', '--backup'])).toEqual(done())
  expect(await cli(['set', path, 'b', '2'])).toEqual(done())
  writeFileSync(path, '{')
  const advice = expect.stringContaining('atomic-json restore')
  expect(await cli(['get', path])).toMatchObject({ status: 65, stderr: advice })
  rmSync(path)
  expect(await cli(['set', path, 'c', '3'])).toMatchObject({ status: 66, stderr: advice })
  expect(await cli(['restore', path])).toEqual(done())
  expect(JSON.parse(readFileSync(path, 'utf8'))).toEqual({ a: '1', b: '2' })
})

test.each([
  ['Cargo.toml', [], 'a = 1 # c\n', 'a = 2 # c\n\n[b]\nc = "x"\n'],
  ['ci.YML', [], 'a: 1 # c\n', 'a: 2 # c\nb:\n  c: x\n'],
  ['.env.local', [], 'a=1 # c\ny.z=\n', 'a=2 # c\ny.z=\nb.c=x\n'],
  ['.env.json', [], '{"a": 1}', '{"a": 2, "b": {"c": "x"}}'],
  ['config.json', ['--format', 'yaml'], 'a: 1', 'a: 2\nb:\n  c: x'],
])('the format of %s %j', async (name, flags, before, after) => {
  const path = join(scratch(), name)
  writeFileSync(path, before)
  expect(await cli(['incr', path, 'a', ...flags])).toEqual(done('2\n'))
  expect(await cli(['set', path, 'b.c', 'x', ...flags])).toEqual(done())
  expect(readFileSync(path, 'utf8')).toBe(after)
})

test.each([
  ['a.yml', 'v: 1.10', ['get', 'v'], '1.10\n'],
  ['a.yml', 'v: &v [1.10, 0x1F]\nw: *v', ['get', 'w', '--json'], '[\n  1.10,\n  31\n]\n'],
  ['a.yml', 'v: 1\n---\nv: 0644', ['get', 'v', '--document', '1'], '0644\n'],
  ['a.yml', 'v: 1\n---\nv: 2', ['set', 'v', '1e3', '--json', '--document', '1'], 'v: 1\n---\nv: 1.0e+3'],
  ['a.toml', 'v = 1', ['set', 'v', '1.0', '--json'], 'v = 1.0'],
  ['a.toml', 'v = 1.0', ['merge', '{"v": 2, "w": 1}'], 'v = 2.0\nw = 1'],
  ['a.toml', 'v = inf', ['get', '--json'], /Infinity at \/v, which JSON cannot hold/],
  ['a.yml', 'v: 1', ['set', 'v', 'x', '--document', '2'], /no document 2/],
  ['a.ini', '', ['set', 'v', 'x'], /\.ini format is not supported/],
  ['.npmrc', 'v=1', ['get', 'v'], /\.npmrc format is not supported/],
])('on %s with %j, %j', async (name, before, [command, ...rest], result) => {
  const path = fileWith(before, name)
  const { stdout, stderr } = await cli([command, path, ...rest])
  const found = stderr || stdout || readFileSync(path, 'utf8')
  expect(found).toEqual(typeof result === 'string' ? result : expect.stringMatching(result))
})

test.each([
  ['app.conf', 'a = 1\n'],
  ['app.env', '{"a": 1}'],
])('%s is not what its name suggests, and the error names --format', async (name, text) => {
  const path = join(scratch(), name)
  writeFileSync(path, text)
  const stderr = expect.stringContaining('--format')
  expect(await cli(['set', path, 'b', 'x'])).toMatchObject({ status: 65, stderr })
  expect(readFileSync(path, 'utf8')).toBe(text)
})

test('--lock-path and --backend choose the lock that the command waits for', async () => {
  const path = fileWith('{}')
  const lockPath = join(scratch(), 'elsewhere.lock')
  const set = async (...flags) => (await spawned(['set', path, 'a', '1', '--timeout', '0', ...flags])).status
  for (const [options, ...flags] of [
    [{ lockPath }, '--lock-path', lockPath],
    [{ backend: advisory() }, '--backend', 'advisory'],
  ]) {
    const lock = await acquire(path, options)
    expect(await set(...flags)).toBe(75)
    await lock.release()
    expect(await set(...flags)).toBe(0)
  }
})

testWith(posix)('--strict refuses to write through a link', async () => {
  const [real, link] = [fileWith('{}'), fileWith()]
  symlinkSync(real, link)
  expect((await cli(['set', link, 'a', '1', '--strict'])).stderr).toContain('symlink')
  expect(readFileSync(real, 'utf8')).toBe('{}')
})

testWith(namespaces)('--in-place writes a file that is a mount point', () => {
  const [source, mounted] = [fileWith('{}'), fileWith('{}')]
  const script = 'mount --bind "$0" "$1"; "$2" "$3" set "$1" a 1; echo $?; "$2" "$3" set "$1" b 2 --in-place'
  const args = ['--mount', 'sh', '-c', script, source, mounted, process.execPath, bin]
  expect(spawnSync('unshare', args, { encoding: 'utf8' })).toMatchObject({ status: 0, stdout: '74\n' })
  expect(JSON.parse(readFileSync(source, 'utf8'))).toEqual({ b: '2' })
})

testWith(program('getfacl', 'acl'))('an ACL is kept by default', async () => {
  const path = fileWith('{}')
  execFileSync('setfacl', ['-m', 'u:nobody:r', path])
  const acl = () => execFileSync('getfacl', ['-cp', path], { encoding: 'utf8' })
  const before = acl()
  expect(await cli(['set', path, 'a', '1'])).toEqual(done())
  expect(acl()).toBe(before)
  expect(await cli(['set', path, 'a', '2', '--no-preserve'])).toEqual(done())
  expect(acl()).not.toContain('nobody')
})

test('an edit is made again on a save that came in the middle of it', async () => {
  const path = fileWith('{"n":1}')
  const { fsync } = fs
  vi.spyOn(fs, 'fsync').mockImplementationOnce((...all) => {
    writeFileSync(path, '{"n":5,"theirs":1}')
    fsync(...all)
  })
  expect(await cli(['incr', path, 'n'])).toEqual(done('6\n'))
  expect(readFileSync(path, 'utf8')).toBe('{"n":6,"theirs":1}')
})

test('control: reading and renaming loses that save', async () => {
  const path = fileWith('{"n":1}')
  await naive.mutate(path, (doc) => {
    doc.n++
    writeFileSync(path, '{"n":5,"theirs":1}')
  })
  expect(readFileSync(path, 'utf8')).toBe('{"n":2}')
})
