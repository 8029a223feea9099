import { describe, expect, test } from 'vitest'
import { mergePatch } from '../../../packages/atomic-json/src/cli/merge-patch.js'
import { change } from '../change.js'

const merge = (patch) => (doc) => mergePatch(doc, patch)
const edit = (action) => (doc) => void action(doc)
const lines = (...all) => all.join('\n')
const cases = (rows) =>
  test.each(rows)('%s', (_, before, callback, after) => {
    expect(change(before, callback)).toBe(after)
  })

describe('a comment stays with what it was written about', () => {
  const sections = ['{', '  "types": [],', '  // for Node', '', '  // Outputs', '  "sourceMap": true,']
  const rest = ['  "declaration": true,', '', '  // Checks', '  "strict": true,']
  const hosts = '[\n  {"on": true, "name": "a"}, // flaky\n  {"on": false, "name": "b"} // old\n]'
  cases([
    [
      'a new key with an equal value',
      '{"log": true // noisy\n}',
      merge({ log: null, color: true }),
      '{"color": true\n}',
    ],
    [
      'comment lines above a removed key',
      lines(...sections, ...rest, '}'),
      merge({ sourceMap: null, noEmit: true }),
      lines(...sections.slice(0, -1), ...rest, '  "noEmit": true,', '}'),
    ],
    [
      'a new key with an equal array',
      '{\n  "allow": ["x" /* ours */] // safe\n}',
      merge({ allow: null, deny: ['x'] }),
      '{\n  "deny": ["x"]\n}',
    ],
    [
      'an equal value lends only its spelling',
      '{\n  "a": 1.50 // tax\n}',
      ({ a }) => ({ b: a }),
      '{\n  "b": 1.50\n}',
    ],
    [
      'the same object under a new key',
      '{\n  "a": {} // mine\n}',
      ({ a }) => ({ b: a }),
      '{\n  "b": {} // mine\n}',
    ],
    [
      'flags that change in place',
      '[\n  true, // read\n  false // write\n]',
      edit((flags) => flags.splice(0, 2, false, true)),
      '[\n  false, // read\n  true // write\n]',
    ],
    [
      'two items in place of one',
      '[\n  "a", // why\n  "b"\n]',
      edit((list) => list.splice(0, 1, 'x', 'y')),
      '[\n  "x",\n  "y",\n  "b"\n]',
    ],
    [
      'a new record that shares a value',
      hosts,
      edit((list) => [list.shift(), list.push({ on: true, name: 'c' })]),
      '[\n  {"on": false, "name": "b"}, // old\n  {"on": true, "name": "c"}\n]',
    ],
    [
      'a new record in the place of another',
      hosts,
      edit((list) => [list.pop(), list.push({ on: false, name: 'c' })]),
      '[\n  {"on": true, "name": "a"}, // flaky\n  {"on": false, "name": "c"}\n]',
    ],
    [
      'copies of records, edited and moved',
      hosts,
      (list) => list.map((host) => ({ ...host, on: !host.on })).reverse(),
      '[\n  {"on": true, "name": "b"}, // old\n  {"on": false, "name": "a"} // flaky\n]',
    ],
    [
      'a comment that goes on below',
      '{\n  "a": 1 // one,\n         // or two\n}',
      merge({ b: 2 }),
      '{\n  "a": 1, // one,\n         // or two\n  "b": 2\n}',
    ],
  ])
})

describe('new JSON follows its neighbours', () => {
  const long = Array.from({ length: 30 }, (_, n) => n)
  cases([
    [
      'a short array',
      '{\n  "a": [1, 2]\n}',
      merge({ b: { c: [3, 4] } }),
      '{\n  "a": [1, 2],\n  "b": {\n    "c": [3, 4]\n  }\n}',
    ],
    [
      'a long one',
      '{\n  "a": [1]\n}',
      merge({ b: long }),
      `{\n  "a": [1],\n  "b": [\n    ${long.join(',\n    ')}\n  ]\n}`,
    ],
    ['an empty one, filled', '{\n  // c\n  "a": []\n}', merge({ a: ['x'] }), '{\n  // c\n  "a": ["x"]\n}'],
    [
      'beside one that is spread',
      '{\n  "a": { "b": [1] },\n  "c": [\n    1\n  ]\n}',
      merge({ d: [2] }),
      '{\n  "a": { "b": [1] },\n  "c": [\n    1\n  ],\n  "d": [\n    2\n  ]\n}',
    ],
    [
      'a short object',
      '{\n  "a": { "x": 1 }\n}',
      merge({ b: { x: 2 } }),
      '{\n  "a": { "x": 1 },\n  "b": { "x": 2 }\n}',
    ],
    [
      'the indent of a comment',
      '{\n\t// c\n}',
      merge({ a: { b: 1 } }),
      '{\n\t// c\n\t"a": {\n\t\t"b": 1\n\t}\n}',
    ],
    [
      'the indent of an inner comment',
      '{\n  "a": {\n      // c\n  }\n}',
      merge({ a: { b: 1 } }),
      '{\n  "a": {\n      // c\n      "b": 1\n  }\n}',
    ],
  ])
})
