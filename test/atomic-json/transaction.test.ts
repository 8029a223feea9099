import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs'
import { dirname } from 'node:path'
import { jsonFile, mutate, readSync, transaction, transactionSync } from '@x/atomic-json'
import { describe, expect, test } from 'vitest'
import { z } from 'zod'
import { posix, testWith } from '../support/needs.js'
import { fileWith } from '../support/scratch.js'

const text = (path) => readFileSync(path, 'utf8')
function move([queue, done]) {
  const job = queue.jobs.shift()
  done.push(job)
  return job
}

describe.each([
  ['transaction', transaction],
  ['transactionSync', async (...args) => transactionSync(...args)],
])('%s', (_, run) => {
  test('edits in place, and gives what the callback returns', async () => {
    const [queue, done] = [fileWith('{"jobs": [1, 2]} // to do'), fileWith()]
    expect(await run([queue, jsonFile(done, { initial: [], indent: 0 })], move)).toBe(1)
    expect([text(queue), text(done)]).toEqual(['{"jobs": [2]} // to do', '[1]\n'])
    expect(await run([queue], ([{ jobs }]) => jobs.pop())).toBe(2)
    for (const path of [queue, done]) expect(readdirSync(dirname(path))).toEqual(['doc.json'])
  })

  test('one bare file gives its document alone, and may be removed', async () => {
    const queue = fileWith('{"jobs": [1, 2]}')
    expect(await run(queue, (doc, { exists }) => [doc.jobs.shift(), exists])).toEqual([1, true])
    expect(text(queue)).toBe('{"jobs": [2]}')
    expect(await run(jsonFile(queue), ({ jobs }, { remove }) => remove() ?? jobs)).toEqual([2])
    expect(existsSync(queue)).toBe(false)
  })

  test('a long id keeps its digits on the way to another file', async () => {
    const jobs = ['{"id":1234567890123456701,"w":1.0}', '{"id":1234567890123456702}', '9007199254740993']
    const [queue, done] = [fileWith(`{"jobs":[${jobs}]}`), fileWith('[0]')]
    for (const _ of jobs) await run([queue, done], move)
    expect([text(queue), text(done)]).toEqual(['{"jobs":[]}', `[0,${jobs}]`])
  })

  test.each([
    ['EJSONVALUE', (done) => done.push(Number.NaN)],
    ['EJSONSCHEMA', (done) => done.push('text')],
    ['EJSONLIMIT', (done) => done.push(1234567890)],
    [undefined, (done) => done.no.such],
  ])('a failure in the last file (%s) leaves the first', async (code, spoil) => {
    const [queue, done] = [fileWith('{"jobs":[1]}'), fileWith('[0]')]
    const files = [queue, jsonFile(done, { schema: z.array(z.number()), maxBytes: 12 })]
    const error = await run(files, (docs) => [move(docs), spoil(docs[1])]).catch((failure) => failure)
    expect(error).toBeInstanceOf(Error)
    expect(error.code).toBe(code)
    expect([text(queue), text(done)]).toEqual(['{"jobs":[1]}', '[0]'])
  })

  test('as a consistent read, it writes and creates nothing', async () => {
    const [there, missing] = [fileWith('[1]'), fileWith()]
    const { ino } = statSync(there)
    const seen = await run([there, missing], (docs, { exists }) => [docs, exists], { initial: [] })
    expect(seen).toEqual([
      [[1], []],
      [true, false],
    ])
    expect([statSync(there).ino, existsSync(missing)]).toEqual([ino, false])
    await expect(run([there, missing], () => {})).rejects.toMatchObject({ code: 'ENOENT', path: missing })
  })

  test('a file that is too large is the one named', async () => {
    const files = [fileWith('1'), fileWith('1234567890')]
    const expected = { code: 'EJSONLIMIT', path: files[1] }
    await expect(run(files, () => {}, { maxBytes: 5 })).rejects.toMatchObject(expected)
  })

  test('a whole document is replaced through the array', async () => {
    const [a, b] = [fileWith('1'), fileWith('[2]')]
    await run([a, b], (docs) => docs.reverse())
    expect([readSync(a), readSync(b)]).toEqual([[2], 1])
  })

  testWith(posix)('each file gets its own mode', async () => {
    const files = [jsonFile(fileWith(), { mode: 0o644 }), jsonFile(fileWith())]
    await run(files, (docs) => docs.map((list) => list.push(1)), { initial: [] })
    expect(files.map(({ path }) => statSync(path).mode & 0o777)).toEqual([0o644, 0o600])
  })

  test('bad arguments are refused', async () => {
    const path = fileWith('1')
    const elsewhere = jsonFile(fileWith('1'), { lock: { lockPath: `${path}.guard` } })
    for (const [files, callback, message] of [
      [[], () => {}, 'at least one'],
      [7, () => {}, 'path'],
      [[path], (_, context) => context.remove(), 'one bare file'],
      [[path, path], () => {}, 'twice'],
      [[path], undefined, 'callback'],
      [[path, elsewhere], () => {}, 'differ in their lock'],
    ]) {
      const expected = { code: 'ERR_INVALID_ARG_VALUE', message: expect.stringContaining(message) }
      await expect(run(files, callback)).rejects.toMatchObject(expected)
    }
  })
})

test('transactions in opposite orders, among mutations, neither deadlock nor lose anything', async () => {
  const [a, b] = [fileWith('{"n":0}'), fileWith('{"n":0}')]
  const both = async (docs) => docs.map((doc) => doc.n++)
  const one = ({ n }) => ({ n: n + 1 })
  await Promise.all(
    Array.from({ length: 10 }).flatMap(() => [
      transaction([a, b], both),
      mutate(a, one),
      transaction([b, a], both),
    ]),
  )
  expect([readSync(a), readSync(b)]).toEqual([{ n: 30 }, { n: 20 }])
})
