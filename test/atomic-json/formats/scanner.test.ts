// jsonc-parser, which VS Code reads its settings with, is the oracle for what a text means.
import fc from 'fast-check'
import { parse as oracle } from 'jsonc-parser'
import { expect, test } from 'vitest'
import { parse } from '../change.js'

const SAMPLE =
  '// top\n{"a": [1, -2.5e3, true, null,], /* "x" */ "b\\u00e9\\n": {"c": "// /*", "a": 0}, "a": [[]],\r\n}'
const piece = fc.constantFrom(
  ...'{}[]:,"\\/*-.e0 \n\r\tx',
  '',
  '',
  '//',
  '/*',
  '*/',
  '"k":',
  'false',
  '\\u12',
)

test('a damaged text is accepted exactly when jsonc-parser accepts it, and means the same', () => {
  let accepted = 0
  fc.assert(
    fc.property(fc.array(fc.tuple(fc.nat(SAMPLE.length), fc.nat(2), piece), { maxLength: 3 }), (splices) => {
      const text = splices.reduce(
        (all, [at, cut, put]) => all.slice(0, at) + put + all.slice(at + cut),
        SAMPLE,
      )
      const errors = []
      const expected = oracle(text, errors, { allowTrailingComma: true, allowEmptyContent: true })
      if (errors.length > 0) return void expect(() => parse(text)).toThrow('is not valid JSON at line')
      accepted++
      expect(parse(text)).toEqual(expected)
    }),
    { seed: 20261226, numRuns: 1000 },
  )
  expect(accepted).toBeGreaterThan(200)
})
