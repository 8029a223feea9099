import { readFileSync } from 'node:fs'
import { mutate } from '@x/atomic-json'
import { dotenv } from '@x/atomic-json/dotenv'
import { toml } from '@x/atomic-json/toml'
import { yaml } from '@x/atomic-json/yaml'
import { describe, expect, test } from 'vitest'
import { fileWith } from '../../../../test/support/scratch.js'

describe.each([
  ['TOML', toml(), 'a = "1"\n'],
  ['YAML', yaml(), 'a: "1"\n'],
  ['dotenv', dotenv(), 'a="1"\n'],
])('%s', (_, format, line) => {
  const change = (path) => mutate(path, (doc) => ({ ...doc, a: '2' }), { format, fsync: false })

  test.each([
    ['NUL bytes', '\0'.repeat(20)],
    ['UTF-16 without a byte order mark', Buffer.from(line, 'utf16le')],
    ['merge conflict', `${line.replace('a', 'b')}<<<<<<< HEAD\n${line}=======\n${line}>>>>>>> main\n`],
    ['legacy encoding', Buffer.from(`# é\n${line}`, 'latin1')],
  ])('the error names %s, and the file is left alone', async (cause, content) => {
    const path = fileWith(content)
    await expect(change(path)).rejects.toMatchObject({
      code: 'EJSONPARSE',
      message: expect.stringContaining(cause),
    })
    expect(readFileSync(path)).toEqual(Buffer.from(content))
  })

  test.each(['utf8', 'utf16le'])('%s with a byte order mark and CRLF is kept', async (encoding) => {
    const saved = (text) => Buffer.from(`\ufeff# é\n${text}`.replaceAll('\n', '\r\n'), encoding)
    const path = fileWith(saved(line))
    await change(path)
    expect(readFileSync(path)).toEqual(saved(line.replace('1', '2')))
  })
})
