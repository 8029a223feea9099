import { existsSync, readdirSync, readFileSync, rmSync, statSync, symlinkSync, writeFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { dirname } from 'node:path'
import { inspect } from 'node:util'
import { jsonFile, mutate, read, transaction, write } from '@x/atomic-json'
import * as v from 'valibot'
import { describe, expect, onTestFinished, test } from 'vitest'
import { z } from 'zod'
import { actors, failure } from '../support/actor.js'
import { posix, testWith } from '../support/needs.js'
import { fileWith } from '../support/scratch.js'

const textOf = (path) => readFileSync(path, 'utf8')
const bump = (doc) => void doc.n++

describe('migrations', () => {
  const migrations = [
    (doc) => {
      doc.n = doc.count
      delete doc.count
    },
    async (doc) => ({ ...doc, tags: [] }),
  ]

  test('run in order before the callback, in its commit, and keep comments', async () => {
    const path = fileWith('{"count": 1, "x": 1.0 /* c */}')
    await failure(mutate(path, () => Promise.reject(new Error('no')), { migrations }))
    expect(textOf(path)).toBe('{"count": 1, "x": 1.0 /* c */}')
    await mutate(path, ({ version: _, ...doc }) => ({ ...doc, n: doc.n + 1 }), { migrations })
    expect(textOf(path)).toBe('{"x": 1.0 /* c */, "n": 2, "tags": [], "version": 2}')
  })

  test('a reader and a watch get the current version, and write nothing', async () => {
    const file = jsonFile(fileWith('{"v":1,"n":1}'), { migrations, versionKey: 'v' })
    expect(await file.read()).toEqual({ v: 2, n: 1, tags: [] })
    expect(() => file.readSync()).toThrow('Migration 1 returned a promise')
    expect(textOf(file.path)).toBe('{"v":1,"n":1}')
    const heard = new Promise((resolve) => onTestFinished(file.watch(resolve)))
    writeFileSync(file.path, '{"count":5}')
    expect(await heard).toEqual({ v: 2, n: 5, tags: [] })
  })

  test('what the program makes is current, and a transaction migrates each file by its own steps', async () => {
    const [fresh, untouched] = [0, 1].map(() => jsonFile(fileWith(), { migrations, initial: { n: 0 } }))
    const old = jsonFile(fileWith('[7]'), { migrations: [(list) => ({ list })] })
    await transaction([fresh, untouched, old], ([doc]) => bump(doc))
    expect(await read(fresh.path)).toEqual({ n: 1, version: 2 })
    expect(await read(old.path)).toEqual({ list: [7], version: 1 })
    expect(existsSync(untouched.path)).toBe(false)
    await untouched.write({ n: 3 })
    expect(await read(untouched.path)).toEqual({ n: 3, version: 2 })
  })

  test.each([
    ['3', 'newer program'],
    ['"1.2.0"', 'versionKey'],
    ['-1', 'not a whole number'],
    ['[1]', 'not a whole number'],
  ])('version %s is refused by every call', async (version, cause) => {
    const file = jsonFile(fileWith(`{"version":${version}}`), { migrations })
    for (const call of [
      file.read,
      () => file.write({}),
      () => file.mutate(bump),
      () => transaction([file], bump),
    ])
      expect(await failure(call())).toMatchObject({
        code: 'EJSONVERSION',
        message: expect.stringContaining(cause),
      })
    expect(textOf(file.path)).toBe(`{"version":${version}}`)
  })

  test.each([(doc) => doc.n++, (doc) => (doc.env = {})])('the slip %s is refused', async (step) => {
    const error = await failure(mutate(fileWith('{"n":1}'), bump, { migrations: [step] }))
    expect(error.code).toBe('EJSONRETURN')
  })

  test('each step runs once among racing processes; control: it runs in each that reads first', async () => {
    const racers = await actors(3)
    const race = async (isNaive) => {
      const path = fileWith('{"n":0}')
      const runs = racers.map((racer) =>
        racer.run(
          async (x, path, isNaive) => {
            let count = 0
            const file = x.json.jsonFile(path, { migrations: [() => void count++] })
            const early = isNaive && (await file.read())
            x.say('set')
            await x.hear('go')
            await (early ? file.write(early) : file.mutate((doc) => void doc.n++))
            return count
          },
          path,
          isNaive,
        ),
      )
      for (const racer of racers) await racer.heard('set')
      for (const racer of racers) racer.tell('go')
      return [(await Promise.all(runs)).sort(), await read(path)]
    }
    expect(await race(false)).toEqual([[0, 0, 1], { n: 3, version: 1 }])
    expect((await race(true))[0]).toEqual([1, 1, 1])
  })
})

describe('backup', () => {
  async function kept() {
    const file = jsonFile(fileWith('{"n": 0} // c'), { backup: true, initial: { n: 100 }, maxBytes: 99 })
    await file.mutate(bump)
    return file
  }

  test.each([
    ['cut short', (path) => writeFileSync(path, '{"n":'), 'EJSONPARSE'],
    ['filled with NULs', (path) => writeFileSync(path, Buffer.alloc(20)), 'EJSONPARSE'],
    ['deleted', rmSync, 'ENOENT'],
    ['emptied', (path) => writeFileSync(path, ''), 'ENOENT'],
  ])('a file that was %s is not reset, and can be restored', async (_, damage, code) => {
    const file = await kept()
    damage(file.path)
    for (const error of await Promise.all([file.read(), file.mutate(bump)].map(failure)))
      expect(error).toMatchObject({
        code,
        message: expect.stringContaining(`${file.path}.last-good: restore()`),
      })
    await file.restore()
    expect(textOf(file.path)).toBe('{"n": 1} // c')
  })

  test('restore takes no notice of what the file holds, and refuses a backup that is missing or damaged', async () => {
    const file = await kept()
    writeFileSync(file.path, 'x'.repeat(200))
    file.restoreSync()
    writeFileSync(`${file.path}.last-good`, '{')
    expect(await failure(file.restore())).toMatchObject({
      code: 'EJSONPARSE',
      path: `${file.path}.last-good`,
    })
    rmSync(`${file.path}.last-good`)
    expect((await failure(file.restore())).message).toContain('has no backup')
    expect(await file.read()).toEqual({ n: 1 })
  })

  test('remove takes the backup along, and the file can start afresh', async () => {
    const file = await kept()
    await file.remove()
    expect(readdirSync(dirname(file.path))).toEqual([])
    expect(await file.read()).toEqual({ n: 100 })
  })

  testWith(posix)('it is as private as the file, and a link in its place is no backup', async () => {
    const file = jsonFile(fileWith(), { backup: true })
    await file.write(1)
    expect(statSync(`${file.path}.last-good`).mode & 0o777).toBe(0o600)
    rmSync(`${file.path}.last-good`)
    symlinkSync(fileWith('"hunter2"'), `${file.path}.last-good`)
    expect((await failure(file.restore())).code).toBe('ENOENT')
  })
})

describe.each([
  [
    'zod',
    z.strictObject({
      port: z.number().max(99),
      host: z.string(),
      key: z.string().optional(),
      ids: z.array(z.number()),
    }),
  ],
  [
    'valibot',
    v.object({
      port: v.pipe(v.number(), v.maxValue(99)),
      host: v.string(),
      key: v.optional(v.string()),
      ids: v.array(v.number()),
    }),
  ],
])("validate: 'changes' with %s", (_, schema) => {
  const broken = '{"port":8080,"host":1,"key":"hunter2","ids":[1,"x"],"a":0,"b":0}'
  const attempt = (edit, validate) =>
    mutate(fileWith(broken), (doc) => void edit(doc), { schema, validate }).then(
      () => 'written',
      ({ issues }) => issues.length,
    )

  test.each([
    ['removing a secret', (doc) => delete doc.key],
    ['repairing one key', (doc) => (doc.port = 80)],
    ['removing an unknown key', (doc) => delete doc.a],
    ['moving a bad item', (doc) => doc.ids.shift()],
  ])('allows %s, which the default refuses', async (_, edit) => {
    expect(await attempt(edit, 'changes')).toBe('written')
    expect(await attempt(edit)).toBeGreaterThan(1)
  })

  test.each([
    ['a new fault', (doc) => (doc.key = 1)],
    ['a second bad item', (doc) => doc.ids.push('x')],
    ['one fault in exchange for another', (doc) => (doc.ids = ['y', 2])],
    ['another fault in the same place', (doc) => (doc.port = 'x')],
  ])('refuses %s, and names only that', async (_, edit) => {
    expect(await attempt(edit, 'changes')).toBe(1)
  })
})

test.each([
  [z.string().min(20), 'to have >=20 characters'],
  [z.enum(['light', 'dark']), '"light"|"dark"'],
  [z.string().refine(() => false, { error: ({ input }) => `${input} has expired` }), '… has expired'],
  [v.pipe(v.string(), v.email()), '(Invalid email)'],
  [
    v.pipe(
      v.string(),
      v.check(
        () => false,
        ({ input }) => `bad ${JSON.stringify(input)}`,
      ),
    ),
    'bad …',
  ],
])('a schema error gives its reason, and not the value (%#)', async (schema, reason) => {
  const secret = 'hunter2"\n'
  for (const call of [
    write(fileWith(), secret, { schema }),
    read(fileWith(JSON.stringify(secret)), { schema }),
  ].map(failure)) {
    const error = await call
    expect(error.message).toContain(reason)
    expect(inspect(error)).not.toContain('hunter2')
  }
})

test("one copy of the package takes another copy's jsonFile", async () => {
  const other = createRequire(import.meta.url)('@x/atomic-json')
  expect(other.transaction).not.toBe(transaction)
  const file = jsonFile(fileWith(), { initial: { n: 1 } })
  await other.transaction([file], ([doc]) => bump(doc))
  expect(await file.read()).toEqual({ n: 2 })
})
