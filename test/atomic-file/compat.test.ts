import fs from 'node:fs'
import { createRequire } from 'node:module'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import ours, { sync } from '@x/atomic-file/compat'
import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import theirs from 'write-file-atomic'
import { posix, root, testWith } from '../support/needs.js'
import { scratch } from '../support/scratch.js'
import { asUser, modeOf, NOBODY, names, oldFile, ownerOf, text, withUmask } from './support.js'

const isRoot = root.present

test('require() gives the function, with sync on it', () => {
  const required = createRequire(import.meta.url)('@x/atomic-file/compat')
  const { file } = oldFile()
  required.sync(file, 'new')
  expect([typeof required, Object.keys(required), text(file)]).toEqual(['function', ['sync'], 'new'])
  expect(ours.sync).toBe(sync)
})

const SETUPS = {
  missing: () => 'file',
  'no directory': () => 'missing/file',
  existing: (make) => make('file'),
  'behind a file': (make) => `${make('file')}/below`,
  directory: (_, dir) => fs.mkdirSync(join(dir, 'file')) ?? 'file',
  symlink: (make, dir) => fs.symlinkSync(make('real'), join(dir, 'file')) ?? 'file',
  'linked directory': (make, dir) => fs.symlinkSync('.', join(dir, 'link')) ?? `link/${make('file')}`,
}

const FORMS = {
  promise: (write, ...args) => write(...args),
  sync: async (write, ...args) => write.sync(...args),
  callback: (write, file, data, options) =>
    new Promise((resolve, reject) => {
      const callback = (...args) => (args[0] ? reject(args[0]) : resolve(args))
      if (options === undefined) write(file, data, callback)
      else write(file, data, options, callback)
    }),
}

const encoding = fc.constantFrom('utf8', 'UTF-8', 'latin1', 'utf16le', 'base64', 'hex', 'ascii', 'bogus')
const id = isRoot ? fc.constantFrom(0, 1001, NOBODY) : fc.constant(process.getuid?.())
const cases = fc.record({
  setup: fc.constantFrom(...Object.keys(SETUPS), 'existing', 'existing', 'missing'),
  form: fc.constantFrom(...Object.keys(FORMS)),
  mode: fc.constantFrom(0o600, 0o644, 0o444, 0o755, 0o666, 0o2755),
  umask: fc.constantFrom(0, 0o022, 0o077),
  asNobody: isRoot ? fc.boolean() : fc.constant(false),
  data: fc.oneof(
    fc.string({ unit: 'binary' }),
    fc.uint8Array().map((bytes) => Buffer.from(bytes).toString('hex')),
    fc.uint8Array().map((bytes) => Buffer.from(bytes)),
    fc.uint8Array().map((bytes) => bytes.subarray(1)),
    fc.int8Array(),
    fc.constantFrom(undefined, null, 0, 1.5, true, ['a', 'b'], {}, { toString: () => 'custom' }),
  ),
  options: fc.oneof(fc.constant(undefined), encoding, {
    weight: 6,
    arbitrary: fc.record(
      {
        encoding: fc.option(encoding),
        fsync: fc.constantFrom(true, false, 0, undefined),
        mode: fc.constantFrom(0o600, 0o640, 0o777, 0o100644, '640', '0755', null, undefined, 'rw', -1),
        chown: fc.oneof(fc.record({ uid: id, gid: id }), fc.constantFrom(null, undefined)),
        tmpfileCreated: fc.constantFrom('looks', 'throws', undefined),
        unknown: fc.constant(true),
      },
      { requiredKeys: [] },
    ),
  }),
})

/** Runs one case in a new directory, and gives everything that a caller could notice. */
async function observe(write, dir, { setup, form, mode, umask, asNobody, data, options }) {
  process.umask(umask)
  fs.mkdirSync(dir)
  fs.chmodSync(dir, 0o777)
  const make = (name) => {
    fs.writeFileSync(join(dir, name), 'old')
    if (isRoot) fs.chownSync(join(dir, name), NOBODY, NOBODY)
    fs.chmodSync(join(dir, name), mode)
    return name
  }
  const file = join(dir, SETUPS[setup](make, dir))
  const hooked = []
  const hooks = {
    looks: (tmpfile) => void hooked.push(fs.statSync(tmpfile).size),
    throws: () => {
      throw Object.assign(new Error('mine'), { code: 'MINE' })
    },
  }
  const given =
    typeof options === 'object' ? { ...options, tmpfileCreated: hooks[options.tmpfileCreated] } : options
  const call = () => FORMS[form](write, file, data, given)
  const outcome = await (asNobody ? asUser(NOBODY, call) : call()).then(
    (value) => ({ value, hooked }),
    // Node has three codes for a bad argument, and we have one.
    ({ code }) => ({ error: code.replace(/^ERR_(OUT_OF_RANGE|INVALID_ARG_TYPE)$/, 'ERR_INVALID_ARG_VALUE') }),
  )
  const tree = names(dir).map((name) => {
    const stats = fs.lstatSync(join(dir, name))
    return [name, stats.mode, stats.uid, stats.gid, stats.isFile() && fs.readFileSync(join(dir, name), 'hex')]
  })
  return { outcome, tree }
}

/** Which error comes first is open where a call has several faults. */
function hasSeveralFaults({ setup, data, options }) {
  const hex = (options?.encoding ?? options) === 'hex' && !ArrayBuffer.isView(data)
  const faults = [
    ['no directory', 'behind a file', 'directory'].includes(setup),
    ['rw', -1].includes(options?.mode),
    options?.tmpfileCreated === 'throws',
    hex && String(data ?? '').length % 2 === 1,
  ]
  return faults.filter(Boolean).length > 1
}

testWith(posix)('does what write-file-atomic does with the same arguments', async () => {
  withUmask(0o022)
  const dir = scratch()
  fs.chmodSync(dir, 0o755)
  const outcomes = new Set()
  let count = 0
  const agree = async (sample) => {
    const expected = await observe(theirs, join(dir, String(count++)), sample)
    const actual = await observe(ours, join(dir, String(count++)), sample)
    outcomes.add(expected.outcome.error ?? 'written')
    expect(actual.tree).toEqual(expected.tree)
    if (hasSeveralFaults(sample)) expect(actual.outcome).toHaveProperty('error')
    else expect(actual.outcome).toEqual(expected.outcome)
  }
  await fc.assert(fc.asyncProperty(cases, agree), { seed: 7, numRuns: 200 * Number(process.env.SEEDS ?? 1) })
  expect([...outcomes]).toEqual(expect.arrayContaining(['written', 'ENOENT', 'ENOTDIR', 'EISDIR', 'MINE']))
})

describe.each([
  ['ours', ours],
  ['theirs', theirs],
])('%s', (_, write) => {
  test('awaits tmpfileCreated in the async form, and ignores its promise in the sync one', async () => {
    const { file } = oldFile()
    const sizes = []
    const tmpfileCreated = async (tmpfile) => sizes.push((await fs.promises.stat(tmpfile)).size)
    await write(file, 'one', { tmpfileCreated })
    write.sync(file, 'two', { tmpfileCreated: () => new Promise(() => {}) })
    expect([sizes, text(file)]).toEqual([[0], 'two'])
  })

  test('lands calls in order', async () => {
    const { file } = oldFile()
    await Promise.all([write(file, 'x'.repeat(2 ** 20)), write(file, 'middle'), write(file, 'last')])
    expect(text(file)).toBe('last')
  })

  test('takes a URL or a Buffer for a file that exists, in the sync form', () => {
    const { file } = oldFile()
    write.sync(pathToFileURL(file), 'one')
    expect(text(file)).toBe('one')
    write.sync(Buffer.from(file), 'two')
    expect(text(file)).toBe('two')
  })

  testWith(root)('makes the file ours for chown: false, in the async form', async () => {
    const { file } = oldFile('old', 0o640)
    fs.chownSync(file, 1001, 2001)
    await write(file, 'new', { chown: false })
    expect([ownerOf(file), modeOf(file)]).toEqual([[0, 0], 0o640])
  })
})
