// Node replaces or drops, without a word, what an encoding cannot express. A transaction refuses that.
import { systemError } from '@x/core'

export function decodeExactly(bytes: Buffer, encoding: BufferEncoding, path: string): string {
  const text = bytes.toString(encoding)
  if (bytes.equals(Buffer.from(text, encoding))) return text
  const advice = 'Pass its "encoding", or null for bytes.'
  throw systemError('EILSEQ', path, `is not valid ${encoding}, and would be damaged. ${advice}`)
}

export function encodeExactly(text: string, encoding: BufferEncoding, path: string): Buffer {
  const bytes = Buffer.from(text, encoding)
  if (isWhole(text, bytes, encoding)) return bytes
  throw systemError(
    'EILSEQ',
    path,
    `cannot hold the new text in ${encoding}. Mend it, or use another "encoding".`,
  )
}

function isWhole(text: string, bytes: Buffer, encoding: BufferEncoding): boolean {
  if (/^utf-?8$/i.test(encoding)) return text.isWellFormed()
  if (/^hex$/i.test(encoding)) return bytes.length * 2 === text.length
  if (!/^base64/i.test(encoding)) return bytes.toString(encoding) === text
  const digits = text.replace(/\s/g, '').replace(/={1,2}$/, '')
  return !/[^\w+/-]/.test(digits) && digits.length === Math.ceil((bytes.length * 4) / 3)
}
