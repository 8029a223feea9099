// An editor, which takes no lock, saves the file while a callback runs.
import { existsSync, readdirSync, readFileSync, rmSync, utimesSync, writeFileSync } from 'node:fs'
import { dirname } from 'node:path'
import { inspect } from 'node:util'
import { mutate, mutateSync, read, transaction, write } from '@x/atomic-json'
import { dotenv } from '@x/atomic-json/dotenv'
import { toml } from '@x/atomic-json/toml'
import { yaml } from '@x/atomic-json/yaml'
import { expect, onTestFinished, test, vi } from 'vitest'
import { z } from 'zod'
import * as naive from '../fixtures/naive.js'
import { actor, failure } from '../support/actor.js'
import { fileWith } from '../support/scratch.js'

const textOf = (path) => (existsSync(path) ? readFileSync(path, 'utf8') : undefined)

/** Dated long ago, so that a broken save is not waited for. `undefined` deletes the file. */
function save(path, text) {
  if (text === undefined) return rmSync(path)
  writeFileSync(path, text)
  utimesSync(path, 1e9, 1e9)
}

/** A callback that sets the token, during which `text` is saved. */
const refresh = (path, text) => (doc) => {
  save(path, text)
  doc.token = 'hunter2'
}

test.each([
  ['JSON', undefined, '{"token":"old"}', '{\n\t"token": "old", // mine\n\t"theme": "dark"\n}\n'],
  ['TOML', toml(), 'token = "old"\n', '# mine\ntoken = "old"\ntheme = "dark"\n'],
  ['YAML', yaml(), 'token: old\n', 'theme: dark # mine\ntoken: old\n'],
  ['.env', dotenv(), 'token=old\n', '# mine\ntoken=old\ntheme=dark\n'],
])(
  "in %s the change is made in the editor's text, and the callback runs once",
  async (_, format, before, saved) => {
    for (const call of [mutate, mutateSync]) {
      const path = fileWith(before)
      let runs = 0
      const result = await call(path, (doc) => refresh(path, saved)(doc, runs++), { format })
      expect([textOf(path), runs]).toEqual([saved.replace('old', 'hunter2'), 1])
      expect(result).toEqual({ token: 'hunter2', theme: 'dark' })
      expect(readdirSync(dirname(path))).toEqual(['doc.json'])
    }
  },
)

test("another process's save and ours both stand; control: reading and renaming loses its", async () => {
  const editor = await actor()
  const race = async (change) => {
    const path = fileWith('{"n":0}')
    await change(path, async (doc) => {
      await editor.run((x, path) => x.fs.writeFileSync(path, '{"n":0,"theirs":1}'), path)
      doc.n++
    })
    return read(path)
  }
  expect([await race(mutate), await race(naive.mutate)]).toEqual([{ n: 1, theirs: 1 }, { n: 1 }])
})

test.each([
  ['changes the same key', '{"token":"theirs"}', undefined],
  ['makes the same change', '{"token":"hunter2"}', undefined],
  ['deletes the key', '{}', undefined],
  ['deletes the file', undefined, undefined],
  ['empties the file', '', undefined],
  ['does not parse', '{"token":"old",,}', 'EJSONPARSE'],
  ['breaks the schema', '{"token":"old","n":"x"}', 'EJSONSCHEMA'],
])('a save that %s stands, and the error carries our document', async (_, saved, cause) => {
  const path = fileWith('{"token":"old"}')
  const schema = z.object({ n: z.number().optional() })
  const options = { schema, initial: { token: 'old' }, ifCorrupt: 'reset' }
  const error = await failure(mutate(path, refresh(path, saved), options))
  expect([error.code, error.cause?.code, error.unsaved]).toEqual([
    'EFILECHANGED',
    cause,
    { token: 'hunter2' },
  ])
  expect(inspect(error, { depth: 9 })).not.toContain('hunter2')
  expect(textOf(path)).toBe(saved)
})

test.each(['{"token":"old","theme":"dark"}', '{"token":"theirs"}', '{"token":"old",,}', undefined])(
  'control: reading and renaming overwrites the save %s',
  async (saved) => {
    const path = fileWith('{"token":"old"}')
    await naive.mutate(path, refresh(path, saved))
    expect(textOf(path)).toBe('{"token":"hunter2"}')
  },
)

test.each([
  ['a new file', undefined, { initial: { n: 0 } }, '{"n":5}', '{"n":5,"token":"hunter2"}'],
  ['defaults', '{}', { defaults: { token: '', n: 0 } }, '{"a":1}', '{"a":1,"token":"hunter2"}'],
  [
    'a migration',
    '{"a":1}',
    { migrations: [({ a }) => ({ b: a })] },
    '{"a":2}',
    '{"b":2,"version":1,"token":"hunter2"}',
  ],
])('with %s, only what the callback did is our change', async (_, before, options, saved, after) => {
  const path = fileWith(before)
  const result = await mutate(path, refresh(path, saved), options)
  expect([textOf(path), result]).toEqual([after, await read(path, options)])
})

test('long integers keep their digits, and a change in the last digit is a change', async () => {
  const [one, two] = ['1234567890123456701', '1234567890123456702']
  const before = `{"jobs":[{"id":${one}},{"id":${two}}],"last":${one}}`
  const saved = before.replace(`"last":${one}`, `"last":${two}`)
  const during = (path, edit) => mutate(path, (doc) => save(path, saved) ?? void edit(doc))
  const path = fileWith(before)
  await during(path, (doc) => doc.jobs.shift())
  expect(textOf(path)).toBe(`{"jobs":[{"id":${two}}],"last":${two}}`)
  expect((await failure(during(fileWith(before), (doc) => delete doc.last))).code).toBe('EFILECHANGED')
})

test.each([
  [dotenv(), 'A=$HOME/x\n', 'A=$HOME/x\nZ=1\n', 'A=$HOME/x\nZ=1\nB=$HOME/x\n'],
  [yaml(), 'A: 0755\n', '# c\nA: 0755\n', '# c\nA: 0755\nB: 0755\n'],
])(
  'a value that we copied is spelled as it would be without the save (%#)',
  async (format, before, saved, after) => {
    const path = fileWith(before)
    await mutate(path, (doc) => save(path, saved) ?? void Object.assign(doc, { B: doc.A }), { format })
    expect(textOf(path)).toBe(after)
  },
)

test('a comment that they wrote in an array that we changed stays', async () => {
  const path = fileWith('[\n  1, // old\n  2\n]')
  await mutate(path, (list) => save(path, '[\n  1, // new\n  2\n]') ?? void list.push(3))
  expect(textOf(path)).toBe('[\n  1, // new\n  2,\n  3\n]')
})

test('a second save during the merge is merged too', async () => {
  const path = fileWith('{}')
  const saves = ['{"a":1,"b":2}', '{"a":1}']
  await mutate(path, (doc) => ({ ...doc, n: 1 }), {
    schema: () => (saves.length > 0 ? save(path, saves.pop()) : true),
  })
  expect(textOf(path)).toBe('{"a":1,"b":2,"n":1}')
})

test('of calls that share a commit, only those that conflict fail', async () => {
  const path = fileWith('{"token":"old","n":0}')
  // A batch is cut by time. This keeps it whole however loaded the machine is.
  const clock = vi.spyOn(process, 'uptime').mockReturnValue(process.uptime())
  onTestFinished(() => clock.mockRestore())
  const bump = (doc) => void doc.n++
  const outcomes = await Promise.allSettled([
    mutate(path, bump),
    mutate(path, refresh(path, '{"token":"theirs","n":0}')),
    transaction(path, (doc) => doc.n),
    mutate(path, bump),
    mutate(path, () => {}),
  ])
  expect(outcomes.map(({ reason }) => reason?.code)).toEqual([undefined, 'EFILECHANGED', ...Array(3)])
  expect([outcomes[4].value, await read(path)]).toEqual(Array(2).fill({ token: 'theirs', n: 2 }))
})

test.each(['{"a":2}', '{"a":', undefined])(
  'a callback that changes nothing leaves the save %s',
  async (saved) => {
    const [path, beside] = [fileWith('{"a":1}'), fileWith('{"a":1}')]
    await mutate(path, () => save(path, saved))
    const other = fileWith('[]')
    await transaction([beside, other], ([doc, list]) => save(beside, saved) ?? list.push(doc.a))
    expect([path, beside, other].map(textOf)).toEqual([saved, saved, expect.stringContaining('1')])
  },
)

test('context.remove() gives way to a save', async () => {
  const path = fileWith('{"a":1}')
  const remove = (saved) => mutate(path, (_, context) => save(path, saved) ?? context.remove())
  expect([(await failure(remove('{"a":1} // keep'))).code, textOf(path)]).toEqual([
    'EFILECHANGED',
    '{"a":1} // keep',
  ])
})

test('a transaction merges each file and keeps its result, or writes none', async () => {
  const move = (saved) => {
    const paths = [fileWith('{"jobs":[1]}'), fileWith('[0]')]
    const moving = transaction(paths, ([{ jobs }, done]) => save(paths[0], saved) ?? done.push(jobs.pop()))
    return moving.catch(({ unsaved }) => unsaved).then((outcome) => [outcome, ...paths.map(textOf)])
  }
  expect(await move('{"jobs":[1],"a":1}')).toEqual([2, '{"jobs":[],"a":1}', '[0,1]'])
  expect(await move('{"jobs":[1,2]}')).toEqual([[{ jobs: [] }, [0, 1]], '{"jobs":[1,2]}', '[0]'])
})

test.each([
  [undefined, '{"n":1} // theirs'],
  [{ n: 0 }, '{"n":1,"a":1} // theirs'],
])('write, with the base %j, is made again on the save', async (base, after) => {
  const path = fileWith('{"n":0}')
  const saves = ['{"n":0,"a":1} // theirs']
  await write(path, { n: 1 }, { base, schema: () => (saves.length > 0 ? save(path, saves.pop()) : true) })
  expect(textOf(path)).toBe(after)
})
