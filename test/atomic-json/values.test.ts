import { runInNewContext } from 'node:vm'
import { describe, expect, test } from 'vitest'
import { change, failure } from './change.js'

describe.each([
  ['a plain file', ''],
  ['a commented file', '//'],
])('%s', (_, comment) => {
  const assign = (value) =>
    change(`{"a":[{}]}${comment}`, (doc) => {
      doc.a[0].b = value
    })
  const ring = [[[[]]]]
  ring[0][0][0].push(ring)

  test.each([
    ['NaN', Number.NaN],
    ['-Infinity', -Infinity],
    ['a function', () => {}],
    ['a symbol', Symbol('s')],
    ['Map', new Map()],
    ['Set', new Set()],
    ['RegExp', /x/],
    ['Promise', Promise.resolve()],
    ['Uint8Array', new Uint8Array(1)],
    ['an invalid Date', new Date(Number.NaN)],
    ['undefined', [undefined]],
    ['undefined', new Array(2)],
    ['a cycle', ring],
  ])('%s is EJSONVALUE, with its place', (what, value) => {
    const error = failure(() => assign(value))
    expect(error.code).toBe('EJSONVALUE')
    expect(error.message).toContain(`${what} at /a/0/b`)
  })

  test('what JSON.stringify converts without loss is accepted, and left as it was', () => {
    class Point {
      x = 1
    }
    const shared = [1]
    const value = Object.freeze({
      gone: undefined,
      dates: Object.freeze([new Date(0)]),
      point: new Point(),
      bare: Object.create(null),
      foreign: runInNewContext('({ list: [] })'),
      twice: [shared, shared],
    })
    expect(assign(value)).toBe(`${JSON.stringify({ a: [{ b: value }] })}${comment}`)
  })

  const text = `{"jobs":[{"id":1}],"env":{},"n":1}${comment}`

  test.each([
    ['an assignment', (doc) => (doc.env.KEY = 'value'), 'a string in place of an object'],
    ['an increment', (doc) => doc.n++, 'a number in place of an object'],
    ['a deletion', (doc) => delete doc.n, 'a boolean in place of an object'],
    ['a filtered list', (doc) => doc.jobs.filter(Boolean), 'an array in place of an object'],
    ['null', () => null, 'null in place of an object'],
    ['a date', () => new Date(), 'a string in place of an object'],
    ['a removed item', (doc) => doc.jobs.shift(), 'edited the document and also returned'],
    ['an assigned object', (doc) => (doc.env = { a: 1 }), 'edited the document and also returned'],
    ['a report', (doc) => ({ n: ++doc.n }), 'edited the document and also returned'],
    [
      'a copy from before an edit',
      (doc) => ({ ...doc, more: doc.n++ }),
      'edited the document and also returned',
    ],
    [
      'a copy that undoes a deletion',
      (doc) => ({ ...doc, gone: delete doc.n }),
      'edited the document and also',
    ],
    ['a part', (doc) => doc.env, 'a part of the document'],
    ['a deep part', (doc) => doc.jobs[0], 'a part of the document'],
  ])('returning %s is EJSONRETURN', (_, callback, slip) => {
    const error = failure(() => change(text, callback))
    expect(error.code).toBe('EJSONRETURN')
    expect(error.message).toContain(slip)
    expect(error.message).toContain('transaction()')
  })

  test.each([
    ['{"token":{"id":1}}', (doc) => [doc.token, delete doc.token][0]],
    ['{"token":{"id":1},"n":1}', (doc) => [doc.token, delete doc.token][0]],
    ['[1,2]', (list) => list.splice(1)],
    ['[{"id":1}]', (list) => list.splice(0)],
  ])('returning what was taken out of %s is EJSONRETURN', (before, callback) => {
    expect(failure(() => change(before + comment, callback)).code).toBe('EJSONRETURN')
  })

  test('a returned document may hold edits that were made in place', () => {
    const throughCopy = ({ n: _, ...next }) => {
      next.env.KEY = 'v'
      return next
    }
    expect(change(text, throughCopy)).toBe(text.replace('{},"n":1', '{"KEY":"v"}'))
    expect(change(text, (doc) => doc.n++ && { ...doc, x: 1 })).toBe(text.replace('"n":1', '"n":2,"x":1'))
    expect(change(text, (doc) => doc.n++ && structuredClone(doc))).toBe(text.replace('"n":1', '"n":2'))
    const bumpAll = (list) => [...list.map((item) => Object.assign(item, { n: 2 })), 3]
    expect(change(`[{"n":1}]${comment}`, bumpAll)).toBe(`[{"n":2},3]${comment}`)
  })

  test('a callback may return the document, or the next one', () => {
    expect(change(text, (doc) => Object.assign(doc, { n: 2 }))).toBe(text.replace('"n":1', '"n":2'))
    expect(change(text, (doc) => ({ ...doc, n: 2 }))).toBe(text.replace('"n":1', '"n":2'))
    expect(change(`1${comment}`, (n) => n + 1)).toBe(`2${comment}`)
    expect(change(`null${comment}`, () => [])).toBe(`[]${comment}`)
  })
})

test.each(['', '\t'])('a large document may be returned as a copy (indent %j)', (indent) => {
  const doc = JSON.parse(`{"1":0,"__proto__":{"n":1},"pad":["${'x'.repeat(5000)}"],"gone":[]}`)
  const text = (value) => `${JSON.stringify(value, null, indent)}\n`.replaceAll('\n', '\r\n')
  const next = ({ gone: _, ...rest }) => ({ ...rest, 1: [2], added: {} })
  expect(change(text(doc), next)).toBe(text(next(doc)))
  expect(failure(() => change(text(doc), (old) => ({ ...old, pad: [old.pad.push(1)] }))).code).toBe(
    'EJSONRETURN',
  )
})
