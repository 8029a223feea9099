import { yaml } from '@x/atomic-json/yaml'
import { expect, test } from 'vitest'
import { CONTEXT, changed, failure, rename } from './support.js'

const CONFIG = `---
# Settings
name:   "demo"   # shown
id: 9007199254740993
day: 2001-12-14
empty: # nothing yet
tags: [ a, b ]
script: | # runs first
    make
    make test

db:
    # Where
    host: localhost
    # port: 5432

steps:
# The first
- run: build # slow
  env: {CI: true}
# The second
- run: test
none: []
`
const FIRST = '# The first\n- run: build # slow\n  env: {CI: true}\n'
const SECOND = '# The second\n- run: test\n'

test.each([
  ['a string keeps its quotes', (d) => (d.name = 'new'), '"demo"', '"new"'],
  ['a string that YAML 1.1 would misread', (d) => (d.db.host = 'no'), 'localhost', "'no'"],
  ['a date stays one to YAML 1.1', (d) => (d.day = '2002-01-01'), '2001-12-14', '2002-01-01'],
  ['a long integer', (d) => d.id++, '740993', '740994'],
  ['a value that was left out', (d) => (d.empty = 1), 'empty:', 'empty: 1'],
  ['a scalar that becomes a mapping', (d) => (d.empty = { a: [1] }), 'yet\n', 'yet\n    a:\n    - 1\n'],
  ['a literal string', (d) => (d.script = 'a\n\nb\n'), 'make\n    make test', 'a\n\n    b'],
  ['a literal string that becomes short', (d) => (d.script = 'a'), /\| (#.*)\n.*\n.*/, 'a $1'],
  ['a long string above a comment', (d) => (d.db = 'a\nb'), /db:\n.*\n.*\n/, 'db: "a\\nb"\n    # Where\n'],
  ['an item in brackets', (d) => d.tags.push('c, d'), 'a, b ]', "a, b, 'c, d' ]"],
  ['a key in braces', (d) => (d.steps[0].env.X = 1), 'true}', 'true, X: 1}'],
  ['a new key', (d) => (d.db.user = 'me'), 'localhost\n', 'localhost\n    user: me\n'],
  ['a removed key', (d) => delete d.name, 'name:   "demo"   # shown\n', ''],
  ['a removed last key', (d) => delete d.db.host, /db:\n(.*\n).*\n/, 'db: {}\n$1'],
  ['a removed key after a dash', (d) => delete d.steps[0].run, 'run: build # slow\n  ', ''],
  ['an appended item', (d) => d.steps.push({ run: 'x', if: 1 }), SECOND, `${SECOND}- run: x\n  if: 1\n`],
  ['an item put first', (d) => d.steps.unshift('x'), FIRST, `- x\n${FIRST}`],
  ['a removed item', (d) => d.steps.shift(), FIRST, '# The first\n\n'],
  ['moved items', (d) => d.steps.reverse(), FIRST + SECOND, SECOND + FIRST],
  ['a first item', (d) => d.none.push('x'), 'none: []', 'none:\n- x'],
])('changes only what differs: %s', (_, edit, before, after) => {
  const expected = CONFIG.replace(before, after)
  expect(changed(yaml(), CONFIG, edit)).toBe(expected)
  const saved = (text) => text.trimEnd().replaceAll('\n', '\r\n')
  expect(changed(yaml(), saved(CONFIG), edit)).toBe(saved(expected))
})

test('reads the core schema, so a date is its text', () => {
  const doc = yaml().parse('a: 2001-12-14\nb: no\nc: ~\nd: -.inf\n1: 0x10\n__proto__: x', CONTEXT)
  expect(Object.entries(doc)).toEqual([
    ['1', 16],
    ['a', '2001-12-14'],
    ['b', 'no'],
    ['c', null],
    ['d', -Infinity],
    ['__proto__', 'x'],
  ])
})

test.each(['# Only this\n', '---\n# Only this\n'])(
  'a text of comments holds no document, and keeps them',
  (text) => {
    expect(yaml().parse(text, CONTEXT)).toBeUndefined()
    expect(yaml().print({ a: [1] }, text, CONTEXT)).toBe(`${text}a:\n  - 1\n`)
  },
)

const SHARED = 'base: &base\n  x: 1\n  v: &v 3.10\nsame: *base\nmore:\n  <<: *base\n  z: *v\n'
const OWN = '\n  x: 1\n  v: 3.10'

test.each([
  ['an edit to an anchor', (d) => (d.base.x = 2), 'x: 1', 'x: 2'],
  ['an anchored scalar', (d) => (d.base.v = 'w'), '3.10', 'w'],
  ['a key added to an anchor', (d) => (d.base.w = 2), '3.10\n', '3.10\n  w: 2\n'],
  ['a key removed from an anchor', (d) => delete d.base.x, '  x: 1\n', ''],
  ['a renamed anchor', (d) => rename(d, 'base', 'b'), 'base:', 'b:'],
  ['an edit through an alias', (d) => (d.same.x = 2), ' *base', OWN.replace('1', '2')],
  ['a merged key', (d) => (d.more.x = 3), /$/, '  x: 3\n'],
  ['a removed merged key', (d) => delete d.more.x, / {2}<<.*/s, '  z: *v\n  v: 3.10\n'],
  ['a removed anchor', (d) => delete d.base, /^base:(.*)\nsame: \*base/s, 'same:$1'],
  ['a copied anchor', (d) => (d.c = d.base), /$/, `c:${OWN}\n`],
  ['a copied alias', (d) => (d.c = d.same), /$/, 'c: *base\n'],
])('aliases follow their anchors, or get a value of their own: %s', (_, edit, before, after) => {
  expect(changed(yaml(), SHARED, edit)).toBe(SHARED.replace(before, after))
})

test.each([
  ['a: |\n      x\n     \n      y\n  # c\n', (a) => a.replace('y', 'z'), 'y', 'z'],
  ['a: |2\n    x\n  y\n', (a) => `${a}z\n`, 'y\n', 'y\n  z\n'],
  ['a: |+\n  x\n\nb: 1\n', (a) => `w${a}`, 'x', 'wx'],
  ['a: |\n  x\n\nb: 1\n', (a) => `${a}\n`, '|', '|+'],
  ['a: >-\n  w x\n  y z\n', (a) => a.replace('y', 'yy'), 'y', 'yy'],
  ['a: >\n  x\n  y\n', (a) => `${a}z\n`, 'y\n', 'y\n\n  z\n'],
  ['a: w x\n  y z\n', (a) => `${a}!`, 'z', 'z!'],
  ['a: |\n  x', (a) => `${a}y`, 'x', 'xy'],
])('a string of several lines is edited where it stands: %j', (text, edit, before, after) => {
  expect(changed(yaml(), text, (d) => (d.a = edit(d.a)))).toBe(text.replace(before, after))
})

test('an anchor that is written after a merge key is edited there', () => {
  const text = 'a:\n  <<: &m\n    k: 1\nb:\n  <<: *m\n'
  expect(changed(yaml(), text, (d) => d.a.k++)).toBe(text.replace('1', '2'))
})

test.each(['2024-1-2', '2024-1-2 3:4:5', '0X1F', '1_0e3', '-_2', '1,000', 'nUll', ':a'])(
  '%s is quoted',
  (a) => {
    expect(changed(yaml(), 'a: b\n', (d) => (d.a = a))).toBe(`a: '${a}'\n`)
  },
)

test.each([
  'key: *hunter2',
  'key: !hunter2!x',
  'key: !hunter2^',
  'key: !!int hunter2',
  'a: hunter2',
  '\tb: hunter2',
])('a parse error gives the line and quotes nothing: %j', (line) => {
  const error = failure(() => yaml().parse(`a: 1\n${line}\n`, CONTEXT))
  expect(error).toMatchObject({ code: 'EJSONPARSE', line: 2 })
  expect(error.stack + error.cause).not.toContain('hunter2')
})

test.each([
  ['a: 1\nb: {{ x }}', /line 2.*needs quotes/],
  ['a:\n\u00a0\u00a0b: 1', /line 2.*no-break space/],
  ['a: 1\nb:\u00a02\nc: 3', /line 2.*no-break space/],
  ['a: 1\n---\nb: 2\n', /holds 2 YAML documents.*documents: true/],
])('the error for %j names the cause', (text, message) => {
  expect(() => yaml().parse(text, CONTEXT)).toThrow(message)
})

test.each([
  ['a:\n    b:\n      - c: 1\n', '      - d:\n            e:\n              - f: 1\n'],
  ['a:\n  b:\n  -   c: 1\n', '  -   d:\n        e:\n        -   f: 1\n'],
])('new blocks take each of their indents from %j', (text, added) => {
  expect(changed(yaml(), text, (d) => d.a.b.push({ d: { e: [{ f: 1 }] } }))).toBe(text + added)
})

const PRETTIER = 'a:\n  test: [\n      "x", # c\n  ]\n  run: |\n    f() {\n    }\nb: {\n  c: 1\n}\nd: 1\n'

test("a closing bracket may stand in its key's column", () => {
  const doc = { a: { test: ['x'], run: 'f() {\n}\n' }, b: { c: 1 }, d: 1 }
  expect(yaml().parse(PRETTIER, CONTEXT)).toEqual(doc)
  const edit = (d) => [d.a.test.push('y'), d.b.c++, d.d++]
  const edited = PRETTIER.replace('# c\n', '# c\n      "y",\n').replaceAll(': 1', ': 2')
  expect(changed(yaml(), PRETTIER, edit)).toBe(edited)
  expect(failure(() => yaml().parse(`${PRETTIER}]\n`, CONTEXT))).toMatchObject({ line: 12, column: 1 })
})

test('a new item is quoted as its neighbour is, and blank lines at the end stay', () => {
  const text = 'ports:\n  - "80:80"\n\n'
  const added = changed(yaml(), text, (d) => d.ports.push('web'))
  expect(added).toBe('ports:\n  - "80:80"\n  - "web"\n\n')
  expect(changed(yaml(), added, (d) => d.ports.pop())).toBe(text)
})

const [A, B] = ['a: 0644 # c\n', '---\n# two\nb: 1\n']

test.each([
  ['an edit', (d) => d[1].b++, A + B.replace('1', '2')],
  ['a new one', (d) => d.push({ c: d[0].a }), `${A}${B}---\nc: 0644\n`],
  ['a removed one', (d) => d.shift(), B],
  ['moved ones', (d) => d.reverse(), `${B}---\n${A}`],
])('several documents are an array, and a last --- is none: %s', (_, edit, after) => {
  expect(changed(yaml({ documents: true }), `${A}${B}---\n`, edit)).toBe(`${after}---\n`)
})
