import {
  appendFileSync,
  existsSync,
  readFileSync,
  rmSync,
  statSync,
  truncateSync,
  writeFileSync,
} from 'node:fs'
import { basename } from 'node:path'
import { jsonLines } from '@x/atomic-json'
import { expect, onTestFinished, test } from 'vitest'
import { z } from 'zod'
import { intercept } from '../fixtures/intercept.js'
import { actors, failure } from '../support/actor.js'
import { posix, testWith } from '../support/needs.js'
import { fileWith } from '../support/scratch.js'

const logWith = (content?, options?) => jsonLines(fileWith(content, 'events.jsonl'), options)
const textOf = ({ path }) => readFileSync(path, 'utf8')

async function all(records) {
  const found = []
  for await (const record of records) found.push(record)
  return found
}

/** Gives a function that waits for the next record. */
function following(log, options?) {
  const stop = new AbortController()
  const records = log.read({ follow: true, signal: stop.signal, ...options })
  onTestFinished(() => {
    stop.abort()
    return records.return()
  })
  return async () => (await records.next()).value
}

test('records are appended as they were at the call, one to a line, in call order', async () => {
  const log = logWith()
  expect([await all(log.read()), existsSync(log.path)]).toEqual([[], false])
  const record = { text: 'a\nb', at: new Date(0), id: 2n ** 64n }
  const calls = [log.append(record), log.append(null), log.append([1])]
  record.text = 'later'
  await Promise.all(calls)
  log.appendSync('é')
  expect(textOf(log)).toBe(
    '{"text":"a\\nb","at":"1970-01-01T00:00:00.000Z","id":18446744073709551616}\nnull\n[1]\n"é"\n',
  )
  expect((await all(jsonLines(log.path, { bigint: true }).read()))[0].id).toBe(2n ** 64n)
  expect((await failure(log.append(undefined))).code).toBe('EJSONVALUE')
  expect((await failure(log.append('long', { maxBytes: 5 }))).code).toBe('EJSONLIMIT')
})

testWith(posix)('a new log is private', async () => {
  const log = logWith()
  await log.append(1)
  expect(statSync(log.path).mode & 0o777).toBe(0o600)
})

test('a schema checks what goes in and converts what comes out, and a slow one keeps the order', async () => {
  const slowly = async (n) => n > 1 || new Promise((resolve) => setImmediate(resolve, n > 0))
  const log = logWith(undefined, { schema: z.number().refine(slowly).transform(String) })
  const outcomes = await Promise.allSettled([1, 0, 2].map((n) => log.append(n)))
  expect(outcomes.map(({ reason }) => reason?.code)).toEqual([undefined, 'EJSONSCHEMA', undefined])
  expect(await all(log.read())).toEqual(['1', '2'])
  expect((await failure(log.compact(() => [0]))).code).toBe('EJSONSCHEMA')
})

test.each([
  ['a BOM and CRLF', '\ufeff{"n":1}\r\n{"n":2}\r\n'],
  ['blank lines and spaces', '\n  {"n": 1} \n\n{"n":2}\n \n'],
  ['no last line end', '{"n":1}\n{"n":2}'],
  ['half a record', '{"n":1}\n{"n":2}\n{"n":[3'],
  ['half a string', '{"n":1}\n{"n":2}\n{"n":"}\\u00'],
  ['half a number', '{"n":1}\n{"n":2}\n1234'],
  ['half an exponent', '{"n":1}\n{"n":2}\n  -1.5e'],
  ['half a word', '{"n":1}\n{"n":2}\nfal'],
  ['a NUL for a last digit', '{"n":1}\n{"n":2}\n1234\0'],
  ['half a character', Buffer.from('{"n":1}\n{"n":2}\n"é').subarray(0, -1)],
  ['the NULs of a power cut', '{"n":1}\n{"n":2}\n\0\0\0\0'],
])('a log with %s is read, appended to and compacted like a clean one', async (_, content) => {
  const [appended, compacted] = [logWith(content), logWith(content)]
  expect(await all(appended.read())).toEqual([{ n: 1 }, { n: 2 }])
  await appended.append({ n: 4 })
  expect(await all(appended.read())).toEqual([{ n: 1 }, { n: 2 }, { n: 4 }])
  await compacted.compact((records) => records.slice(1))
  expect(textOf(compacted).trim()).toBe('{"n":2}')
})

test('the blanks over a torn line are flushed before a record follows them', () => {
  const [log, steps] = [logWith('1\n234'), []]
  const stop = intercept(({ name, path }, proceed) => {
    if (path?.endsWith(basename(log.path)) && /write|fsync/.test(name)) steps.push(name)
    return proceed()
  })
  onTestFinished(stop)
  log.appendSync(5)
  expect(steps).toEqual(['write', 'fsync', 'write', 'fsync'])
})

test('a bad line is an error with its number, is never dropped unasked, and can be passed over', async () => {
  const log = logWith('1\n\n{"a": hunter2}')
  await log.append(2)
  for (const error of [await failure(all(log.read())), await failure(log.compact(() => {}))]) {
    expect(error).toMatchObject({
      code: 'EJSONPARSE',
      line: 3,
      message: expect.stringContaining('line 3, column 7'),
    })
    expect(error.message).not.toContain('hunter2')
  }
  const lines = []
  const onError = ({ line }) => lines.push(line)
  expect(await all(log.read({ onError }))).toEqual([1, 2])
  log.compactSync(() => {}, { onError })
  expect([textOf(log), lines]).toEqual(['1\n2\n', [3, 3]])
})

test('a log in UTF-16 is refused, and left as it is', async () => {
  const bytes = Buffer.from('\ufeff{}\r\n', 'utf16le')
  const log = logWith(bytes)
  for (const call of [() => log.append(1), () => all(log.read()), () => log.compact(() => [])])
    expect((await failure(call())).message).toContain('UTF-16')
  expect(readFileSync(log.path)).toEqual(bytes)
})

test('reading streams: lines of any length come whole, and maxBytes bounds a line and not the log', async () => {
  const records = [10, 65_533, 1, 200_000, 70_000].map((length) => 'x'.repeat(length))
  const log = logWith(records.map((record) => `"${record}"\n`).join(''), { maxBytes: 250_000 })
  expect(await all(log.read())).toEqual(records)
  expect((await failure(all(jsonLines(log.path, { maxBytes: 100_000 }).read()))).code).toBe('EJSONLIMIT')
})

test('a last line that is a whole word needs no line end', async () => {
  const log = logWith('1\nnull')
  expect(await all(log.read())).toEqual([1, null])
  await log.append(2)
  expect(await all(log.read())).toEqual([1, null, 2])
})

test('a line that is too long can be passed over, and a torn one does not lengthen the next', async () => {
  const log = logWith(`1\n"${'x'.repeat(300_000)}"\n2\n"${'x'.repeat(200_000)}`, { maxBytes: 1000 })
  await log.append(3)
  const codes = []
  expect(await all(log.read({ onError: ({ code }) => codes.push(code) }))).toEqual([1, 2, 3])
  expect(codes).toEqual(['EJSONLIMIT'])
})

testWith(posix)('an append after a last line of 700 MB takes little memory, and can be read', async () => {
  const log = logWith('1\n', { maxBytes: 1000 })
  truncateSync(log.path, 700 << 20)
  const [writer] = await actors(1)
  const megabytes = await writer.run((x, path) => {
    x.json.jsonLines(path).appendSync(2)
    return process.resourceUsage().maxRSS >> 10
  }, log.path)
  expect(megabytes).toBeLessThan(400)
  expect(await all(log.read({ onError() {} }))).toEqual([1, 2])
})

test('compacting keeps the text of each record that stays, long integers included', async () => {
  const log = logWith('{"id": 1234567890123456701}\n{"id": 1234567890123456702, "x": 1.0}\n[1, "]"]\n')
  await log.compact((records) => [{ sum: [1] }, records[2], records[1]])
  expect(textOf(log)).toBe('{"sum": [1]}\n[1, "]"]\n{"id": 1234567890123456702, "x": 1.0}\n')
  expect((await failure(log.compact((records) => records.push(1)))).code).toBe('EJSONRETURN')
  await log.compact(() => [])
  expect(textOf(log)).toBe('')
})

test('a follower waits for the log, for whole records, and for nothing once aborted', async () => {
  const log = logWith()
  const next = following(log)
  expect((await Promise.all([next(), log.append(1)]))[0]).toBe(1)
  appendFileSync(log.path, '2\n{"torn":')
  expect(await next()).toBe(2)
  expect((await Promise.all([next(), log.append(3)]))[0]).toBe(3)

  const stop = new AbortController()
  const records = log.read({ follow: true, signal: stop.signal })
  for (const _ of [1, 2, 3]) await records.next()
  const waiting = failure(records.next())
  setImmediate(() => stop.abort())
  expect((await waiting).name).toBe('AbortError')
})

testWith(posix)(
  'a follower finishes a compacted log, and then reads the new one from its start',
  async () => {
    const log = logWith('1\n')
    let restarts = 0
    const next = following(log, { onRestart: () => restarts++ })
    expect(await next()).toBe(1)
    await log.append(2)
    await log.compact(() => ['sum'])
    await log.append(3)
    expect([await next(), restarts, await next(), restarts, await next()]).toEqual([2, 0, 'sum', 1, 3])
    writeFileSync(log.path, '4\n')
    expect([await next(), restarts]).toEqual([4, 2])
  },
)

const PADDING = 'x'.repeat(5000)

test.each([
  ['short records', (id) => ({ id })],
  ['records that end alike', (id) => ({ id, PADDING })],
])(
  'a follower of %s restarts when the log is emptied and grows past it; control: an offset',
  async (_, recordOf) => {
    const lines = (...ids) => ids.map((id) => `${JSON.stringify(recordOf(id))}\n`).join('')
    const log = logWith(lines(10, 11))
    let restarts = 0
    const next = following(log, { onRestart: () => restarts++ })
    const ids = [(await next()).id, (await next()).id]
    const offset = statSync(log.path).size
    writeFileSync(log.path, lines(20, 21, 22))
    while (ids.at(-1) !== 22) ids.push((await next()).id)
    expect([ids, restarts]).toEqual([[10, 11, 20, 21, 22], 1])
    expect(textOf(log).slice(offset)).toBe(lines(22))
  },
)

test('a reader that starts again from any cursor neither repeats nor skips', async () => {
  const log = logWith(`1\n\n"${PADDING.repeat(20)}"\r\n1\n1\n{"no":"line end"}`)
  const first = await all(log.entries())
  await log.append('later')
  const whole = await all(log.read())
  expect(first.map(({ record }) => record)).toEqual(whole.slice(0, -1))
  for (const [index, { cursor }] of first.entries()) {
    const rest = await all(jsonLines(log.path).entries({ from: JSON.parse(JSON.stringify(cursor)) }))
    expect(rest.map(({ record }) => record)).toEqual(whole.slice(index + 1))
  }
  appendFileSync(log.path, 'bad\n')
  expect((await failure(all(log.entries({ from: first[2].cursor })))).line).toBe(8)
})

test.each([
  ['compacted', (log) => log.compact((records) => [...records.slice(1), 3, 4])],
  ['compacted to the same start', (log) => log.compact((records) => [...records, 3])],
  ['emptied and filled again', (log) => writeFileSync(log.path, '3\n4\n5\n')],
  ['cut short', (log) => writeFileSync(log.path, '1\n')],
  ['deleted', (log) => rmSync(log.path)],
])('a cursor from before the log was %s says so', async (_, change) => {
  const log = logWith('1\n2\n')
  const { cursor: from } = (await all(log.entries())).at(-1)
  await change(log)
  expect(await failure(all(log.entries({ from })))).toMatchObject({ code: 'EJSONCURSOR', path: log.path })
  let restarts = 0
  const again = await all(log.entries({ from, onRestart: () => restarts++ }))
  expect([again.map(({ record }) => record), restarts]).toEqual([await all(log.read()), 1])
})

test.each(
  [undefined, '', '1\n2\n', '1\n{"torn":', '{"whole":1}', `1\n"${PADDING.repeat(30)}"`].map((text, n) => [
    n,
    text,
  ]),
)("from 'end' gives just what is appended after the call (%i)", async (_, content) => {
  const log = logWith(content)
  const entries = log.entries({ from: 'end', follow: true })
  onTestFinished(() => entries.return())
  log.appendSync('new')
  const { record, cursor } = (await entries.next()).value
  log.appendSync('newer')
  expect([record, (await entries.next()).value.record]).toEqual(['new', 'newer'])
  expect(await all(log.entries({ from: cursor }))).toMatchObject([{ record: 'newer' }])
})

test.each(['', 'start', '1.2.3', 7])('%j is no cursor', (from) => {
  expect(() => logWith().entries({ from })).toThrow('Option "from" must be a cursor')
})

test('compacting loses nothing that is appended meanwhile; control: reading and rewriting does', async () => {
  const [writer] = await actors(1)
  const append = ({ path }) =>
    writer.run((x, path) => {
      return x.json.jsonLines(path).append('new', { lock: { onWait: () => x.say('waiting') } })
    }, path)
  const log = logWith('1\n2\n')
  let appended
  await log.compact(async (records) => {
    appended = append(log)
    await writer.heard('waiting')
    return records.slice(1)
  })
  await appended
  expect(await all(log.read())).toEqual([2, 'new'])

  const naive = logWith('1\n2\n')
  const kept = textOf(naive).slice(2)
  await append(naive)
  writeFileSync(naive.path, kept)
  expect(await all(naive.read())).toEqual([2])
})
