import assert from 'node:assert'
import { chmodSync, existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { inspect } from 'node:util'
import * as json from '@x/atomic-json'
import { acquire } from '@x/lock'
import * as v from 'valibot'
import { describe, expect, test } from 'vitest'
import { z } from 'zod'
import { posix, testWith } from '../support/needs.js'
import { fileWith, scratch } from '../support/scratch.js'

const bump = (doc) => {
  doc.n++
}
const modeOf = (path) => statSync(path).mode & 0o777

const promised =
  (call) =>
  async (...args) =>
    call(...args)

describe.each([
  ['async', [json.read, json.write, json.mutate]],
  ['sync', [json.readSync, json.writeSync, json.mutateSync].map(promised)],
])('%s read, write and mutate', (_, [read, write, mutate]) => {
  test('mutate gives the new document, and leaves only the file', async () => {
    const path = fileWith('{"n":1} // count')
    expect(await mutate(path, bump)).toEqual({ n: 2 })
    expect(await mutate(pathToFileURL(path), (doc) => ({ n: doc.n * 5 }))).toEqual({ n: 10 })
    expect(await read(path)).toEqual({ n: 10 })
    await write(path, { n: 11 })
    expect(readFileSync(path, 'utf8')).toBe('{"n":11} // count')
    expect(readdirSync(dirname(path))).toEqual(['doc.json'])
  })

  test.each([undefined, '', ' \n'])('a file holding %j is missing', async (content) => {
    const path = fileWith(content)
    await expect(read(path)).rejects.toMatchObject({ code: 'ENOENT', path })
    await expect(mutate(path, bump)).rejects.toMatchObject({ code: 'ENOENT', path })
    const initial = { n: 0 }
    bump(await read(path, { initial }))
    const seen = []
    const note = (doc, { exists, signal }) => {
      seen.push([exists, signal.aborted])
      bump(doc)
    }
    await mutate(path, note, { initial })
    expect(await mutate(path, note, { initial })).toEqual({ n: 2 })
    expect(seen).toEqual([
      [false, false],
      [true, false],
    ])
    expect(initial).toEqual({ n: 0 })
  })

  test('read creates nothing, and mutate stores even an untouched initial', async () => {
    const path = join(scratch(), 'a', 'doc.json')
    expect(await read(path, { initial: null })).toBeNull()
    expect(existsSync(dirname(path))).toBe(false)
    await mutate(path, () => {}, { initial: { id: 7 }, indent: 1 })
    expect(readFileSync(path, 'utf8')).toBe('{\n "id": 7\n}\n')
  })

  test('a copy that shares its edit with the document is written, to a new file and an old one', async () => {
    const path = fileWith()
    const set = (key) => (doc) => {
      const next = { ...doc }
      next.env ??= {}
      next.env[key] = 1
      return next
    }
    for (const key of ['A', 'B']) await mutate(path, set(key), { initial: {} })
    expect(await read(path)).toEqual({ env: { A: 1, B: 1 } })
  })

  test('context.remove() deletes the file and its backup, unless the callback throws', async () => {
    const path = fileWith()
    const options = { backup: true, initial: { n: 0 } }
    await mutate(path, bump, options)
    await expect(mutate(path, (doc, { remove }) => remove() ?? doc.no.such, options)).rejects.toThrow(
      TypeError,
    )
    expect(await read(path)).toEqual({ n: 1 })
    for (const _ of ['there', 'missing']) {
      expect(await mutate(path, (_, context) => context.remove(), options)).toBeUndefined()
      expect(readdirSync(dirname(path))).toEqual([])
    }
  })

  test.each([
    ['throws', ({ n }) => assert(n < 2, `${n} is too large`), 'is too large'],
    ['returns false', ({ n }) => n < 2, 'refused'],
  ])('a schema may be a function that %s', async (_, schema, reason) => {
    const path = fileWith('{"n":0}')
    await mutate(path, bump, { schema })
    expect(await read(path, { schema })).toEqual({ n: 1 })
    const error = await write(path, { n: 987654 }, { schema }).catch((error) => error)
    expect(error).toMatchObject({ code: 'EJSONSCHEMA', message: expect.stringContaining(reason) })
    expect(inspect(error)).not.toContain('987654')
    writeFileSync(path, '{"n":5}')
    await expect(read(path, { schema })).rejects.toMatchObject({ code: 'EJSONSCHEMA' })
    await expect(mutate(path, bump, { schema, validate: 'changes' })).rejects.toMatchObject({
      code: 'EJSONSCHEMA',
    })
  })

  test('the return rules hold for initial too', async () => {
    const path = fileWith()
    const slip = mutate(path, (doc) => doc.jobs.pop(), { initial: { jobs: [{}] } })
    await expect(slip).rejects.toMatchObject({ code: 'EJSONRETURN' })
    expect(existsSync(path)).toBe(false)
  })

  test.each(['{"n": 1', '\0\0\0\0'])('%j is never treated as empty or overwritten', async (content) => {
    const path = fileWith(content)
    const options = { initial: { n: 0 } }
    for (const call of [
      () => read(path, options),
      () => write(path, {}),
      () => mutate(path, bump, options),
    ]) {
      await expect(call()).rejects.toBeInstanceOf(json.JsonError)
      await expect(call()).rejects.toMatchObject({ code: 'EJSONPARSE', path, line: 1 })
    }
    expect(readFileSync(path, 'utf8')).toBe(content)
    expect(readdirSync(dirname(path))).toEqual(['doc.json'])
  })

  test.each(['{"n":1}', '{ "n": 1.0, } // c'])('%s is not rewritten when unchanged', async (content) => {
    const path = fileWith(content)
    const { ino, mtimeMs } = statSync(path)
    await mutate(path, () => {})
    await mutate(path, (doc) => ({ ...doc }))
    await write(path, { n: 1 })
    expect(statSync(path)).toMatchObject({ ino, mtimeMs })
  })

  testWith(posix)('a new file is private, an old one keeps its mode, and a stated mode applies', async () => {
    const path = join(scratch(), 'new', 'doc.json')
    await write(path, { n: 0 })
    expect([modeOf(dirname(path)), modeOf(path)]).toEqual([0o700, 0o600])
    chmodSync(path, 0o664)
    await mutate(path, bump)
    expect(modeOf(path)).toBe(0o664)
    await mutate(path, () => {}, { mode: 0o640 })
    expect(modeOf(path)).toBe(0o640)
  })

  test('maxBytes refuses a file without reading it', async () => {
    const path = fileWith('not even JSON')
    await expect(read(path, { maxBytes: 5 })).rejects.toMatchObject({ code: 'EJSONLIMIT', path })
    await expect(mutate(path, bump, { maxBytes: 5 })).rejects.toMatchObject({ code: 'EJSONLIMIT', path })
  })

  test('the lock is respected, and can be lent', async () => {
    const path = fileWith('{"n":0}')
    const lock = await acquire(path)
    const impatient = { lock: { timeout: 0 } }
    await expect(write(path, {}, impatient)).rejects.toMatchObject({ code: 'ELOCKTIMEOUT' })
    const waiting = json.mutate(path, (doc) => ({ n: doc.n * 10 }))
    expect(await mutate(path, bump, { lock })).toEqual({ n: 1 })
    await lock.release()
    expect(await waiting).toEqual({ n: 10 })
  })

  test.each([
    [{ indent: 11 }, 'Option "indent" must be a number from 0 to 10, or up to 10 spaces or tabs; got 11'],
    [{ schema: {} }, 'Option "schema" must be a Standard Schema'],
    [{ initial: () => ({}) }, 'Option "initial" must be a JSON value; got a function'],
    [{ defaults: [] }, 'Option "defaults" must be an object'],
    [{ ifCorrupt: true }, 'Option "ifCorrupt"'],
    [{ maxBytes: 0 }, 'Option "maxBytes"'],
    [{ mode: '600' }, 'Option "mode"'],
    [{ lock: { timeout: -1 } }, 'Option "timeout"'],
    [{ lock: { mode: 'shared' } }, 'must be exclusive'],
    [{ timeout: 5 }, 'Unknown option "timeout"'],
  ])('%j is refused', async (options, message) => {
    const path = fileWith()
    const expected = {
      name: 'TypeError',
      code: 'ERR_INVALID_ARG_VALUE',
      message: expect.stringContaining(message),
    }
    await expect(mutate(path, bump, options)).rejects.toMatchObject(expected)
    expect(readdirSync(dirname(path))).toEqual([])
  })

  describe.each([
    ['zod', z.object({ n: z.number().transform((n) => n * 2), tag: z.string().default('none') })],
    [
      'valibot',
      v.object({
        n: v.pipe(
          v.number(),
          v.transform((n) => n * 2),
        ),
        tag: v.optional(v.string(), 'none'),
      }),
    ],
  ])('with %s', (_, schema) => {
    test('read gives the output, which is never written', async () => {
      const path = fileWith('{"n":1,"extra":true}')
      expect(await mutate(path, bump, { schema })).toEqual({ n: 2, extra: true })
      expect(await read(path, { schema })).toEqual({ n: 4, tag: 'none' })
      expect(readFileSync(path, 'utf8')).toBe('{"n":2,"extra":true}')
    })

    test('a mismatch names the place and no value, and a mutation can repair it', async () => {
      const path = fileWith('{"n":"hunter2"}')
      const calls = [read(path, { schema }), write(path, { n: 'hunter2', a: 1 }, { schema })]
      for (const { reason } of await Promise.allSettled(calls)) {
        expect(reason).toMatchObject({ code: 'EJSONSCHEMA', path })
        expect(reason.message).toContain('/n (expected number)')
        expect(reason.issues).toHaveLength(1)
        expect(inspect(reason, { depth: 9 })).not.toContain('hunter2')
      }
      await expect(mutate(path, bump, { schema })).rejects.toMatchObject({ code: 'EJSONVALUE' })
      expect(readFileSync(path, 'utf8')).toBe('{"n":"hunter2"}')
      expect(await mutate(path, () => ({ n: 1 }), { schema })).toEqual({ n: 1 })
    })
  })
})

test('async schemas and callbacks are awaited, and refused by the Sync forms', async () => {
  const path = fileWith('{"n":1}')
  const schema = z.object({ n: z.number().refine(async (n) => n < 3) })
  const refused = expect.objectContaining({ code: 'ERR_INVALID_RETURN_VALUE' })
  expect(() => json.readSync(path, { schema })).toThrow(refused)
  expect(() => json.mutateSync(path, bump, { schema })).toThrow(refused)
  expect(() => json.mutateSync(path, async (doc) => bump(doc))).toThrow(refused)
  expect(await json.mutate(path, async (doc) => bump(doc), { schema })).toEqual({ n: 2 })
  await expect(json.mutate(path, bump, { schema })).rejects.toMatchObject({ code: 'EJSONSCHEMA' })
  expect(await json.read(path, { schema })).toEqual({ n: 2 })
  const rejects = () => Promise.reject(new Error('no'))
  expect(() => json.readSync(path, { schema: rejects })).toThrow(refused)
  await expect(json.read(path, { schema: rejects })).rejects.toMatchObject({ code: 'EJSONSCHEMA' })
})

test('write stores the value as it was at the call', async () => {
  const path = fileWith()
  const value = { list: [1] }
  const writing = json.write(path, value)
  value.list.push(2)
  await writing
  expect(json.readSync(path)).toEqual({ list: [1] })
})

test('a jsonFile carries its options, and takes more for one call', async () => {
  const initial = { n: 0 }
  const { path, read, mutate, mutateSync, remove, removeSync } = json.jsonFile(fileWith(), {
    initial,
    indent: 0,
  })
  initial.n = 100
  await mutate(bump)
  expect(readFileSync(path, 'utf8')).toBe('{"n":1}\n')
  await expect(read({ maxBytes: 2 })).rejects.toMatchObject({ code: 'EJSONLIMIT' })

  const [, , last] = await Promise.all([mutate(bump), remove(), mutate(bump)])
  expect(last).toEqual({ n: 1 })
  writeFileSync(path, 'corrupt')
  removeSync()
  await remove()
  expect(readdirSync(dirname(path))).toEqual([])
  expect(mutateSync(bump)).toEqual({ n: 1 })
})

test("a call's lock options add to the file's", async () => {
  const path = fileWith('{"n":0}')
  const lockPath = `${path}.guard`
  const lock = await acquire(path, { lockPath })
  const call = json.jsonFile(path, { lock: { lockPath } }).mutate(bump, { lock: { timeout: 0 } })
  await expect(call).rejects.toMatchObject({ code: 'ELOCKTIMEOUT', path: lockPath })
  await lock.release()
})
