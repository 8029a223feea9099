import { describe, expect, test } from 'vitest'
import { change, changeBytes, failure, parse, replace } from '../change.js'

const set = (key, value) => (doc) => {
  doc[key] = value
}
const unset = (key) => (doc) => {
  delete doc[key]
}
const call =
  (method, ...args) =>
  (list) => {
    list[method](...args)
  }

const cases = (rows) =>
  test.each(rows)('%s', (_, before, callback, after) => {
    expect(change(before, callback)).toBe(after)
  })

describe('one changed value is the whole diff', () => {
  cases([
    ['four spaces', '{\n    "a": 1,\n    "b": 2\n}\n', set('a', 3), '{\n    "a": 3,\n    "b": 2\n}\n'],
    ['tabs and CRLF', '{\r\n\t"a": 1\r\n}\r\n', set('a', 3), '{\r\n\t"a": 3\r\n}\r\n'],
    ['mixed line ends', '{\r\n "a": 1,\n "b": 2\r}', set('a', 3), '{\r\n "a": 3,\n "b": 2\r}'],
    ['no final newline', '{\n  "a": 1\n}', set('a', 3), '{\n  "a": 3\n}'],
    ['space around the document', '\n {"a":1} \n\n', set('a', 3), '\n {"a":3} \n\n'],
    ['numeric keys', '{"b":1,"10":2,"2":3}', set('b', 3), '{"b":3,"10":2,"2":3}'],
    ['escapes', '{"\\u0061":"\\u00e9\\/","b":1}', set('b', 2), '{"\\u0061":"\\u00e9\\/","b":2}'],
    ['number spellings', '[1.0,1e3,-0,1E+2,0.10,1e999,7]', set(6, 8), '[1.0,1e3,-0,1E+2,0.10,1e999,8]'],
    ['a long decimal', '[0.12345678901234567890123,1]', set(1, 2), '[0.12345678901234567890123,2]'],
    ['a 19-digit id', '{"id":1234567890123456789,"n":1}', set('n', 2), '{"id":1234567890123456789,"n":2}'],
    ['comments', '/*a*/{/*b*/"k"/*c*/:/*d*/1/*e*/,}//f', set('k', 2), '/*a*/{/*b*/"k"/*c*/:/*d*/2/*e*/,}//f'],
    ['an item changed to equal another', '[1.0, 2.0, 3]', set(0, 2), '[2, 2.0, 3]'],
  ])
})

describe('new parts follow the file', () => {
  cases([
    ['a missing file', '', set('a', [1]), '{\n  "a": [\n    1\n  ]\n}\n'],
    ['a blank line from Windows', '\r\n', set('a', 1), '{\r\n  "a": 1\r\n}\r\n'],
    ['an empty object', '{}', set('a', 1), '{\n  "a": 1\n}'],
    ['only comments', '// mine', set('a', 1), '// mine\n{\n  "a": 1\n}\n'],
    ['compact', '{"a":1.0}', set('b', { c: [1, 2] }), '{"a":1.0,"b":{"c":[1,2]}}'],
    ['as Python writes', '{"a": "\\u00e9"}', set('b', ['ü', 2]), '{"a": "\\u00e9", "b": ["\\u00fc", 2]}'],
    ['padded braces', '{ "a": 1 }', set('b', { c: 1 }), '{ "a": 1, "b": { "c": 1 } }'],
    ['spaced colons', '{\n  "a" : 1\n}', set('b', 2), '{\n  "a" : 1,\n  "b" : 2\n}'],
    ['no indent', '{\n"a": 1\n}', set('b', [2]), '{\n"a": 1,\n"b": [\n2\n]\n}'],
    [
      'trailing commas, tabs and CRLF',
      '{\r\n\t"a": 1,\r\n}',
      set('b', [2]),
      '{\r\n\t"a": 1,\r\n\t"b": [\r\n\t\t2,\r\n\t],\r\n}',
    ],
    ['after a line comment', '{\n  "a": 1 // one\n}', set('b', 2), '{\n  "a": 1, // one\n  "b": 2\n}'],
    ['under a comment', '{\n  // none yet\n}', set('a', 1), '{\n  // none yet\n  "a": 1\n}'],
    ['a record per line', '[\n  { "a": 1 }\n]', call('push', { a: 2 }), '[\n  { "a": 1 },\n  { "a": 2 }\n]'],
    ['commas first', '[ 1\n, 2\n]', call('push', 3), '[ 1\n, 2\n, 3\n]'],
    ['at the front of a line', '[1, 2]', call('unshift', 0), '[0, 1, 2]'],
    ['a numeric key out of order', '{"b":1,"9":2}', set('3', 4), '{"b":1,"9":2,"3":4}'],
    ['a numeric key in order', '{"1":1.0,"9":2}', set('3', 4), '{"1":1.0,"3":4,"9":2}'],
  ])

  test('indent applies only where the file shows none', () => {
    expect(change('', set('a', 1), { indent: '\t' })).toBe('{\n\t"a": 1\n}\n')
    expect(change('', set('a', 1), { indent: '' })).toBe('{"a":1}\n')
    expect(change('{\n "a": 0\n}', set('a', 1), { indent: '\t' })).toBe('{\n "a": 1\n}')
  })
})

describe('removing and moving', () => {
  const commented = '{\n  // about a\n  "a": 1, // one\n  "b": 2 // two\n}'
  const list = '[\n  // first\n  1.0, // one\n  2.0 // two\n]'
  cases([
    ['the first key', commented, unset('a'), '{\n  // about a\n  "b": 2 // two\n}'],
    ['the last key', commented, unset('b'), '{\n  // about a\n  "a": 1 // one\n}'],
    ['the only key', '{\n  "a": 1.0\n}', unset('a'), '{}'],
    ['the only key, under a comment', '{\n  // note\n  "a": 1\n}', unset('a'), '{\n  // note\n}'],
    ['the first of a group', '{\n "a":1,\n\n "b":2,\n "c":3\n}', unset('b'), '{\n "a":1,\n\n "c":3\n}'],
    ['the first on a line', '[1, 2, 3]', call('shift'), '[2, 3]'],
    [
      'comments move with their items',
      list,
      call('reverse'),
      '[\n  2.0, // two\n  // first\n  1.0 // one\n]',
    ],
    ['a line comment never swallows code', '[1, // one\n 2]', call('pop'), '[1 // one\n]'],
    [
      'the items after a run',
      '[0, 1.0, /* a */ 2.0, 3.0, // b\n 4, 5]',
      call('splice', 4),
      '[0, 1.0, /* a */ 2.0, 3.0 // b\n]',
    ],
    ['sorted keys', '{"b": 1.0, "a": 2.0}', ({ a, b }) => ({ a, b }), '{"a": 2.0, "b": 1.0}'],
    ['a renamed key', '{"a": [1.0 /* x */]}', ({ a }) => ({ b: a }), '{"b": [1.0 /* x */]}'],
    [
      'records copied, edited and moved at once',
      '[{"k":"a","v":1.0},{"k":"b","v":2.0}]',
      (rows) => rows.slice(1).map((row) => ({ ...row, seen: true })),
      '[{"k":"b","v":2.0,"seen":true}]',
    ],
  ])

  test('a value that is written whole keeps the text of what is equal', () => {
    expect(replace(commented, { a: 1, b: 3 })).toBe(commented.replace('2', '3'))
    expect(replace('// note\n{"a": 1}', [true])).toBe('// note\n[true]')
  })
})

describe('integers past 2^53', () => {
  const [A, B] = ['1234567890123456789', '9876543210987654321']
  // These two are the same double.
  const [T1, T2] = ['1234567890123456701', '1234567890123456702']
  cases([
    ['moved in an array', `[${A},${B},1]`, call('reverse'), `[1,${B},${A}]`],
    ['after a shift', `[${A},-${B}]`, call('shift'), `[-${B}]`],
    ['copied to another key', `{"a":${A}}`, (doc) => ({ ...doc, b: [doc.a] }), `{"a":${A},"b":[${A}]}`],
    ['twins beside a new item', `[${T1},${T2}]`, call('unshift', 0), `[0,${T1},${T2}]`],
    ['twins in records', `[{"id":${T1}},{"id":${T2}}]`, call('reverse'), `[{"id":${T2}},{"id":${T1}}]`],
    ['a twin record removed', `[{"id":${T1}},{"id":${T2}}]`, call('shift'), `[{"id":${T2}}]`],
    [
      'a twin record moved elsewhere',
      `{"todo":[{"id":${T1}},{"id":${T2}}],"now":{"id":${T1}}}`,
      (doc) => {
        doc.now = doc.todo.pop()
        doc.now.at = new Date(0)
      },
      `{"todo":[{"id":${T1}}],"now":{"id":${T2},"at":"1970-01-01T00:00:00.000Z"}}`,
    ],
    ['a BigInt is written exactly', '{"a":1}', set('a', BigInt(A)), `{"a":${A}}`],
  ])

  test.each([
    ['shift', call('shift')],
    ['copy', (ids) => [...ids, ids[0]]],
    ['shift and push', (ids) => [ids[1], 5]],
  ])('bare twins are refused rather than guessed at: %s', (_, callback) => {
    const error = failure(() => change(`[${T1},${T2}]`, callback))
    expect(error).toMatchObject({ code: 'EJSONVALUE', message: expect.stringContaining('bigint: true') })
  })

  test('bigint: true makes them exact', () => {
    expect(parse(`[${T1},5,1e30,"${T2}"]`, { bigint: true })).toEqual([BigInt(T1), 5, 1e30, T2])
    expect(change(`[${T1},${T2}]`, call('shift'), { bigint: true })).toBe(`[${T2}]`)
  })

  test('one is found at any offset', () => {
    for (let pad = 0; pad < 40; pad++) {
      expect(parse(`${' '.repeat(pad)}9007199254740993`, { bigint: true })).toBe(9007199254740993n)
    }
  })
})

describe('duplicate keys', () => {
  const twice = '{\n  "a": 1,\n  "b": 2,\n  "a": 3\n}'
  cases([
    ['stay while another key changes', twice, set('b', 4), twice.replace('2', '4')],
    ['the one that counts is changed', twice, set('a', 4), twice.replace('3', '4')],
    ['all go, so that none comes back', twice, unset('a'), '{\n  "b": 2\n}'],
    ['equal ones stay', '{\n  "a": 1,\n  "a": 1\n}', () => {}, '{\n  "a": 1,\n  "a": 1\n}'],
  ])
})

test.each(['', '// comment\n'])('__proto__ is a key like any other (%j)', (comment) => {
  const text = `${comment}{"__proto__":{"x":1},"toJSON":1,"constructor":2}`
  const after = change(text, (doc) => {
    expect(Object.getPrototypeOf(doc)).toBe(Object.prototype)
    Object.values(doc)[0].x = 2
  })
  expect(after).toBe(text.replace('"x":1', '"x":2'))
  expect(change(text, unset('__proto__'))).toBe(`${comment}{"toJSON":1,"constructor":2}`)
  expect({}).not.toHaveProperty('x')
})

test.each([
  ['UTF-8 with a BOM', (text) => Buffer.from(`\ufeff${text}`)],
  ['UTF-16LE', (text) => Buffer.from(`\ufeff${text}`, 'utf16le')],
  ['UTF-16BE', (text) => Buffer.from(`\ufeff${text}`, 'utf16le').swap16()],
])('%s stays so', (_, save) => {
  const powershell = (n) => `{\r\n    "name":  "Zoë 🙂",\r\n    "n":  ${n}\r\n}\r\n`
  expect(changeBytes(save(powershell(1)), set('n', 2))).toEqual(save(powershell(2)))
  expect(changeBytes(save(''), set('n', 2))).toEqual(save('{\n  "n": 2\n}\n'))
})
