import { toml } from '@x/atomic-json/toml'
import { yaml } from '@x/atomic-json/yaml'
import fc from 'fast-check'
import { parse as parseToml } from 'smol-toml'
import { describe, expect, test } from 'vitest'
import { parse as parseYaml } from 'yaml'
import { applyChange, CONTEXT, changed, isSame } from './support.js'

const TOML = `# top
a = 1 # on a
b.c = 'x' # on c
list = [1, [2, 3], { d.e = 1, f = [] }]
long = [ # opens
  # above
  "p", "q", # on q
  """
r""" # on r
]

[t.u] # implied t
v = 1979-05-27

[[w]]
x = 1
[other]
[[w]]
x = 2
  [[w.y]]
  z = { }
[t.late]
`
const YAML = `# top
a: 1 # on a
b:
  # above c
  c: 'x' # on c
    # below c
  d:
  - - 1
    - 2
  -   e: |
        text
      f: >-
        folded
        text

  -
    g: plain
      and long
list: [1, [2, 3], {d: 1, e}, k: v]
long: [ # opens
  # above
  "p", q, # on q
  r # on r
  ]
? explicit
: 1
last:
`

const text = fc.string({
  unit: fc.constantFrom(...'ab1 \t\n\r#:-,=.\'"\\[]{}&*!|é\0\x7f\x85😀'),
  maxLength: 5,
})
const key = fc.oneof(fc.constantFrom('a', 'c', 'x', 'new', 'true', '<<', 'constructor'), text)
const scalar = fc.oneof(text, fc.boolean(), fc.integer(), fc.double(), fc.constant(2n ** 60n + 1n))
const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    scalar,
    fc.array(tie('value'), { maxLength: 3 }),
    fc.dictionary(key, tie('value'), { maxKeys: 3, noNullPrototype: true }),
  ),
}))
const change = fc.record({ where: fc.nat(99), which: fc.nat(99), how: fc.nat(14), key, value })
const commentsIn = (text) => text.match(/# [a-z ]+/g)

describe.each([
  ['TOML', toml(), TOML, (text) => parseToml(text.replaceAll('\r\n', '\n'), { integersAsBigInt: true })],
  ['YAML', yaml(), YAML, (text) => parseYaml(text, { intAsBigInt: true })],
])('%s', (_, format, sample, oracle) => {
  const start = fc.constantFrom(sample, sample.replaceAll('\n', '\r\n'), sample.trimEnd(), '')

  test('any series of changes reads back as it was made', () => {
    const series = fc.array(fc.array(change, { minLength: 1, maxLength: 3 }), { minLength: 1, maxLength: 4 })
    const property = fc.property(start, series, (first, rounds) => {
      let text = first
      for (const changes of rounds) {
        const doc = format.parse(text, CONTEXT) ?? {}
        for (const each of changes) applyChange(doc, each)
        text = format.print(doc, text, CONTEXT)
        expect(isSame(format.parse(text, CONTEXT), doc), text).toBe(true)
        expect(isSame(oracle(text), doc), text).toBe(true)
        if (first.includes('\r') && text.length > 2) expect(text).not.toMatch(/(?<!\r)\n/)
      }
    })
    fc.assert(property, { seed: 1, numRuns: 30 * Number(process.env.SEEDS ?? 1) })
  })

  test('a new key adds lines and changes none, and its removal gives the text back', () => {
    const property = fc.property(value, (fresh) => {
      const added = changed(format, sample, (doc) => (doc.b.fresh = fresh))
      expect(added.replace(/^.*fresh.*\n(?:\n*(?: {3,}| {2}-).*\n)*/m, '')).toBe(sample)
      expect(changed(format, added, (doc) => delete doc.b.fresh)).toBe(sample)
    })
    fc.assert(property, { seed: 1, numRuns: 20 })
  })

  test('reversing an array loses no comment', () => {
    const reversed = changed(format, sample, (doc) => doc.long.reverse())
    expect(commentsIn(reversed).sort()).toEqual(commentsIn(sample).sort())
    expect(reversed).toMatch(/r"*, # on r/)
  })
})
