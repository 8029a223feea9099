import { execFileSync } from 'node:child_process'
import { dotenv } from '@x/atomic-json/dotenv'
import { parse } from 'dotenv'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { posix } from '../../support/needs.js'
import { fileWith } from '../../support/scratch.js'
import { CONTEXT, changed, failure } from './support.js'

const ENV = `# Database
HOST = localhost # or a name
export USER="me"
TWICE=1
URL=http://$HOST/a
KEY='one
two'
TWICE=2
`

test.each([
  ['a value', (d) => (d.HOST = 'db'), 'localhost', 'db'],
  ['an emptied value', (d) => (d.HOST = ''), 'localhost', "''"],
  ['quotes stay', (d) => (d.USER = 'you'), '"me"', '"you"'],
  ['a new $ is kept from expanding', (d) => (d.USER = 'a$b'), '"me"', "'a$b'"],
  ['an old $ is not', (d) => (d.URL += 'b'), '/a\n', '/ab\n'],
  ['the last of two', (d) => (d.TWICE = '3'), 'TWICE=2', 'TWICE=3'],
  ['both are removed', (d) => delete d.TWICE, /TWICE=.\n/g, ''],
  ['several lines are removed', (d) => delete d.KEY, "KEY='one\ntwo'\n", ''],
  ['a new one', (d) => (d.NEW = 'a # b'), /$/, "NEW='a # b'\n"],
])('changes only what differs: %s', (_, edit, before, after) => {
  const expected = ENV.replace(before, () => after)
  expect(changed(dotenv(), ENV, edit)).toBe(expected)
  const saved = (text) => text.trimEnd().replaceAll('\n', '\r\n')
  expect(changed(dotenv(), saved(ENV), edit)).toBe(saved(expected))
})

test('removing the last variable leaves an empty document, and not none', () => {
  expect(dotenv().parse(dotenv().print({}, 'A=1\n', CONTEXT), CONTEXT)).toEqual({})
})

test.each([{ A: 1 }, { A: { b: 'c' } }, { 'a.b': 'c' }, { A: 'hunter2\r' }, { A: "'$hunter2" }])(
  'refuses what would not read back: %j',
  (doc) => {
    const error = failure(() => dotenv().print(doc, '', CONTEXT))
    expect(error.code).toBe('EJSONVALUE')
    expect(error.message).not.toContain('hunter2')
  },
)

test('refuses a quote that is never closed', () => {
  const error = failure(() => dotenv().parse('A=1\nB="hunter2\nC="3"\n', CONTEXT))
  expect(error).toMatchObject({ code: 'EJSONPARSE', line: 2, column: 3 })
})

const awkward = (parts) => fc.string({ unit: fc.constantFrom(...parts), maxLength: 6 })
const VALUE = awkward([...'\'"`#$\\\n \t=&~anr:é😀\u2028\u00a0', 'export '])

test('reads a text as the dotenv package does', () => {
  const start = fc.constantFrom('A=', 'B = ', 'export C=', ' D: ', '# E=', 'a.b-c=', 'junk', '')
  const line = fc
    .tuple(start, awkward([...'\'"`#$\\ =an', '\nZ=z', '\\n']))
    .filter((parts) => parts.join('') !== '')
  let read = 0
  for (const lines of fc.sample(fc.array(line, { maxLength: 4 }), { seed: 1, numRuns: 1000 })) {
    const text = `${lines.map((parts) => `${parts.join('')}\n`).join('END=1\n')}\n`
    let doc
    try {
      doc = dotenv().parse(text, CONTEXT)
    } catch (error) {
      expect(error.message).toContain('quote is not closed')
      continue
    }
    expect(doc, text).toEqual(parse(text))
    read++
  }
  expect(read).toBeGreaterThan(500)
})

test.each(['\n', '\r\n'])('what it writes reads back in dotenv, Node and sh, with %j', (eol) => {
  const olds = ['', 'old', "'old' # note", '"old"', '`old`', ' # note', 'o$d # note', 'o#d', `"a${eol}b"`]
  const doc = {}
  let text = ''
  for (const [index, value] of fc.sample(VALUE, { seed: 2, numRuns: 500 }).entries()) {
    const name = `V${index}`
    const old = index % 10 < olds.length ? `${name}=${olds[index % 10]}${eol}` : eol
    // The old value may read as this one already.
    if (parse(old)[name] === value) continue
    try {
      text += changed(dotenv(), old, (d) => (d[name] = value))
    } catch (error) {
      // Each of these needs quotes, and rules out both kinds.
      expect([error.code, value]).toEqual(['EJSONVALUE', expect.stringMatching(/\\$|^(?=.*').*["$`\\]/s)])
      continue
    }
    doc[name] = value
  }
  expect(dotenv().parse(text, CONTEXT)).toEqual(doc)
  expect(parse(text)).toEqual(doc)
  const [path, print] = [fileWith(text, '.env'), ['-p', 'JSON.stringify(process.env)']]
  const readers = [[process.execPath, `--env-file=${path}`, ...print]]
  // To sh a carriage return is a part of the value.
  if (eol === '\n' && posix.present)
    readers.push(['sh', '-ac', '. "$0"; "$@"', path, process.execPath, ...print])
  for (const [command, ...args] of readers)
    expect(JSON.parse(execFileSync(command, args, { encoding: 'utf8' }))).toMatchObject(doc)
})
