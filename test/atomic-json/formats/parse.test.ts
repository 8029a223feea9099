import { inspect } from 'node:util'
import { describe, expect, test } from 'vitest'
import { change, failure, parse } from '../change.js'

test.each(['', ' \r\n\t', '\ufeff', '// nothing yet\n'])('%j holds no document', (text) => {
  expect(parse(text)).toBeUndefined()
})

describe('EJSONPARSE gives the place and the cause, and no value', () => {
  test.each([
    ['cut short', '{\n  "a": "hunter2",\n', 3, 1, 'ends too soon'],
    ['no comma', '{\r\n  "a": "hunter2"\r\n  "b": 1\r\n}', 3, 3, 'expected a comma'],
    ['a bare word', '{"a": hunter2}', 1, 7, 'double quotes'],
    ['single quotes', "{'a': 'hunter2'}", 1, 2, 'double quotes'],
    ['an open string', '{"a": "hunter2\n}', 1, 7, 'not closed'],
    ['a Windows path', '["C:\\hunter2"]', 1, 2, 'backslash'],
    ['a raw tab', '["hunter2\t"]', 1, 2, 'control character'],
    ['an open comment', '[1] /* hunter2', 1, 5, 'comment is not closed'],
    ['two documents', '{}\n{"a":"hunter2"}', 2, 1, 'more text follows'],
    ['a doubled comma', '[1,,2]', 1, 4, 'expected a value'],
    ['a lone comma', '{,}', 1, 2, 'expected a name'],
    ['a leading zero', '[01]', 1, 3, 'expected a comma'],
    ['a conflict', '{\n<<<<<<< HEAD\n}', 2, 1, 'merge conflict'],
    ['NUL-filled', Buffer.alloc(4096), 1, 1, 'NUL bytes'],
    ['NUL-padded', '{"a":"hunter2"}\n\0\0\0', 2, 1, 'NUL bytes'],
    ['UTF-16 with no mark', Buffer.from('{"a":1}', 'utf16le'), 1, 2, 'UTF-16'],
    ['half a UTF-16 character', Buffer.from('\ufeff{}\n', 'utf16le').subarray(0, -1), 1, 3, 'UTF-16'],
    ['UTF-32', Buffer.from([0xff, 0xfe, 0, 0, 0x31, 0, 0, 0]), 1, 1, 'UTF-32'],
    ['Latin-1', Buffer.from('{\n"a": "hunter2 é"}', 'latin1'), 2, 15, 'not UTF-8'],
    [
      'a cut character',
      Buffer.concat([Buffer.from('["é\ufffd'), Buffer.from([0xef, 0xbf, 0x22])]),
      1,
      5,
      'not UTF-8',
    ],
    ['a no-break space alone', '\u00a0', 1, 1, 'invisible character'],
    ['a code fence', '```json\n{}\n```', 1, 1, 'Markdown'],
    ["Python's NaN", '[NaN]', 1, 2, 'finite'],
    ["Python's -Infinity", '[-Infinity]', 1, 2, 'finite'],
    ['a shell comment', '# hunter2\n{}', 1, 1, 'a comment starts with'],
  ])('%s', (_, content, line, column, cause) => {
    for (const error of [failure(() => parse(content)), failure(() => change(content, () => {}))]) {
      expect(error).toMatchObject({ code: 'EJSONPARSE', path: 'file.json', line, column })
      expect(error.message).toContain(`line ${line}, column ${column}`)
      expect(error.message).toContain(cause)
      expect(inspect(error)).not.toContain('hunter2')
    }
  })
})

describe('limits', () => {
  const nested = (depth, core = '1') => '['.repeat(depth) + core + ']'.repeat(depth)
  const deepen = (doc) => {
    let list = doc
    while (Array.isArray(list[0])) list = list[0]
    list[0] = 2
  }

  test.each(['', '//'])('1,000 levels are edited and 1,001 refused (%j)', (comment) => {
    expect(change(nested(1000) + comment, deepen)).toBe(nested(1000, '2') + comment)
    expect(failure(() => parse(nested(1001) + comment)).code).toBe('EJSONLIMIT')
    expect(failure(() => change(nested(1001) + comment, deepen)).code).toBe('EJSONLIMIT')
    expect(failure(() => change(nested(1000) + comment, (doc) => [doc])).code).toBe('EJSONLIMIT')
  })

  test('brackets in a string are not nesting', () => {
    const brackets = '['.repeat(200_000)
    expect(parse(`"${brackets}"`)).toBe(brackets)
  })

  test('maxBytes bounds what is read and what is written, in bytes', () => {
    expect(parse('["é"]', { maxBytes: 6 })).toEqual(['é'])
    expect(failure(() => parse('["é"]', { maxBytes: 5 })).code).toBe('EJSONLIMIT')
    expect(change('["e"]', () => ['é'], { maxBytes: 6 })).toBe('["é"]')
    expect(failure(() => change('["e"]', () => ['é'], { maxBytes: 5 })).code).toBe('EJSONLIMIT')
  })
})
