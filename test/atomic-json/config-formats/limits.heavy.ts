// Inputs of many megabytes, and those that would grow without end.
import { toml } from '@x/atomic-json/toml'
import { yaml } from '@x/atomic-json/yaml'
import { expect, test } from 'vitest'
import { change, parse } from '../change.js'
import { CONTEXT, changed, failure } from './support.js'

test.each(['[', '{"a":'])('30 MB of %s is refused', (opener) => {
  expect(failure(() => parse(opener.repeat(3e7 / opener.length))).code).toBe('EJSONLIMIT')
})

test('a string of a million escapes and a comment of a million stars are no trouble', () => {
  const text = (n) => `/${'*'.repeat(1e6)}/["${'\\n'.repeat(1e6)}", ${n}]`
  expect(change(text(1), (list) => list.with(1, 2)) === text(2)).toBe(true)
})

test('dots and millions of quotes in a string meet no limit', () => {
  const text = `s = """${'a.'.repeat(2000)}=${'"x'.repeat(6e6)}"""\n`
  expect(changed(toml(), text, (d) => (d.n = 1)) === `${text}n = 1\n`).toBe(true)
})

test.each([
  `a = ${'['.repeat(100_000)}`,
  `${'a.'.repeat(100_000)}a = 1`,
  `[${'"a".'.repeat(2000)}a]`,
  `a = [${'{},'.repeat(1e6 + 1)}]`,
])('refuses endless nesting: %#', (text) => {
  expect(failure(() => toml().parse(text, CONTEXT)).code).toBe('EJSONLIMIT')
})

const LAUGHS = Array.from({ length: 30 }, (_, n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}]\n`).join('')

const LONG = `a: &a ${'x'.repeat(1e5)}\nb: [${Array(1000).fill('*a')}]`

test.each([`a0: &a0 x\n${LAUGHS}`, LONG, 'a: &a [*a]', '['.repeat(100_000), '- '.repeat(100_000)])(
  'refuses a document without end: %#',
  (text) => {
    expect(failure(() => yaml().parse(text, CONTEXT)).code).toBe('EJSONLIMIT')
  },
)
