import { expect, test } from 'vitest'
import { getAt, parseKeyPath, setAt, unsetAt } from '../../packages/atomic-json/src/cli/key-path.js'
import { mergePatch } from '../../packages/atomic-json/src/cli/merge-patch.js'

test.each([
  ['a.b.0', ['a', 'b', '0']],
  ['a\\.b.c\\\\.d/e', ['a.b', 'c\\', 'd/e']],
  ['/a.b/c~1d/~01/', ['a.b', 'c/d', '~1', '']],
  ['/', ['']],
])('%s is read as %j', (text, keys) => {
  expect(parseKeyPath(text).keys).toEqual(keys)
})

test.each(['', '.a', 'a.', 'a..b', 'a\\', 'list[0]', '/a~b'])('%j is a usage error', (text) => {
  expect(() => parseKeyPath(text)).toThrow(expect.objectContaining({ status: 64 }))
})

const after = (text, edit, key, value?) => {
  const doc = JSON.parse(text)
  edit(doc, parseKeyPath(key), value)
  return JSON.stringify(doc)
}

test.each([
  ['{}', 'a.0.b', '{"a":{"0":{"b":1}}}'],
  ['{"a":null}', 'a.b', '{"a":{"b":1}}'],
  ['{}', 'a.-.b.-', '{"a":[{"b":[1]}]}'],
  ['[0]', '0', '[1]'],
  ['[0]', '1', '[0,1]'],
  ['[0]', '/-/a', '[0,{"a":1}]'],
  ['{}', '__proto__.x', '{"__proto__":{"x":1}}'],
  ['{}', 'constructor.prototype.x', '{"constructor":{"prototype":{"x":1}}}'],
  ['{"a.b":0,"a":{"c":0}}', 'a.c', '{"a.b":0,"a":{"c":1}}'],
  ['{"a.b":0}', 'a\\.c', '{"a.b":0,"a.c":1}'],
  ['{"a.b":0,"env":{}}', 'env.c', '{"a.b":0,"env":{"c":1}}'],
  ['{"a.b":0,"x":0,"y":0}', 'c.d', '{"a.b":0,"x":0,"y":0,"c":{"d":1}}'],
  ['{"./a.js":0}', 'c.d', '{"./a.js":0,"c":{"d":1}}'],
  ['{"a.b":0}', '/a/b', '{"a.b":0,"a":{"b":1}}'],
])('set in %s at %s', (before, key, expected) => {
  expect(after(before, setAt, key, 1)).toBe(expected)
  expect({}).not.toHaveProperty('x')
})

test.each([
  ['{"a":"text"}', 'a.b', 'not an object'],
  ['{"a":{}}', 'a.-', 'not an array'],
  ['[0]', '2', 'index from 0 to 1'],
  ['[0]', 'length', 'index from 0 to 1'],
  ['{"x":{"a.b":0}}', 'x.a.b', '/x/a.b'],
  ['{"editor.fontSize":12}', 'editor.tabSize', /\/editor\.tabSize .* \/editor\/tabSize /],
  ['{"editor.fontSize":12}', 'files.autoSave', /\/files\.autoSave .* \/files\/autoSave /],
  ['{"a.b":0,"a":{},"x":0,"y":0}', 'a.c', '/a.c'],
  ['{"[go]":{"a.b.c":0}}', '[go].a.b.d', '/[go]/a.b.d'],
])('set in %s at %s is refused', (before, key, cause) => {
  expect(() => after(before, setAt, key, 1)).toThrow(cause)
})

test('get and unset see only own members', () => {
  for (const key of ['constructor', '__proto__', 'list.length', 'list.01', 'text.0', 'no.such']) {
    const text = '{"list":[0,1],"text":"abc"}'
    expect(getAt(JSON.parse(text), parseKeyPath(key))).toBeUndefined()
    expect(after(text, unsetAt, key)).toBe(text)
  }
  expect(after('{"a":[1,2],"b":null}', unsetAt, 'a.0')).toBe('{"a":[2],"b":null}')
  expect(after('{"a":[1,2],"b":null}', unsetAt, 'b')).toBe('{"a":[1,2]}')
})

test.each([
  ['{"x":1,"y":2}', '{"x":3,"z":4}', '{"x":3,"y":2,"z":4}'],
  ['{"x":{"p":1,"q":2}}', '{"x":{"p":null,"r":null}}', '{"x":{"q":2}}'],
  ['{"x":[{"p":1}]}', '{"x":[null]}', '{"x":[null]}'],
  ['{"x":null}', '{"y":{"p":{"q":null}}}', '{"x":null,"y":{"p":{}}}'],
  ['[1]', '{"x":1}', '{"x":1}'],
  ['{"x":1}', '[2]', '[2]'],
  ['{"x":1}', 'null', 'null'],
  ['{}', '{"__proto__":{"x":1}}', '{"__proto__":{"x":1}}'],
])('%s merged with %s', (target, patch, expected) => {
  expect(JSON.stringify(mergePatch(JSON.parse(target), JSON.parse(patch)))).toBe(expected)
})
