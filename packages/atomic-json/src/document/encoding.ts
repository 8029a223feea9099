import { parseError } from '../errors.js'

/** UTF-16 is recognised by its byte order mark, so those two always carry one. */
export type Encoding = 'utf8' | 'utf8-bom' | 'utf16le' | 'utf16be'

/** The text of a file, without its byte order mark. `encode` gives the same bytes back. */
export function decode(bytes: Buffer, path: string, format?: string): { text: string; encoding: Encoding } {
  const { isAscii, isUtf8 } = process.getBuiltinModule('node:buffer')
  if (isAscii(bytes)) return { text: bytes.toString('latin1'), encoding: 'utf8' }
  const refuse = (readable: string, cause: string): never => {
    throw parseError(path, readable, readable.length, cause, format)
  }
  const mark = bytes.toString('hex', 0, 4)
  if (mark === 'fffe0000' || mark === '0000feff') refuse('', 'it is encoded as UTF-32, not UTF-8')
  if (mark.startsWith('fffe') || mark.startsWith('feff')) {
    const encoding = mark.startsWith('fffe') ? 'utf16le' : 'utf16be'
    const body = bytes.subarray(2, bytes.length & ~1)
    const text = (encoding === 'utf16be' ? Buffer.from(body).swap16() : body).toString('utf16le')
    if (bytes.length % 2 === 1) refuse(text, 'it ends in half a UTF-16 character')
    return { text, encoding }
  }
  if (!isUtf8(bytes)) refuse(readablePart(bytes), 'these bytes are not UTF-8 (is it in a legacy encoding?)')
  if (mark.startsWith('efbbbf')) return { text: bytes.toString('utf8', 3), encoding: 'utf8-bom' }
  return { text: bytes.toString(), encoding: 'utf8' }
}

/** The text before the first character that does not encode back to `bytes`. */
function readablePart(bytes: Buffer): string {
  const { TextDecoder } = process.getBuiltinModule('node:util')
  const firstWrong = Buffer.from(bytes.toString()).findIndex((byte, at) => byte !== bytes[at])
  // As a stream, it holds back a cut-off sequence, which can begin as the replacement character does.
  return new TextDecoder().decode(bytes.subarray(0, firstWrong), { stream: true })
}

export function encode(text: string, encoding: Encoding): Buffer {
  if (encoding === 'utf8') return Buffer.from(text)
  if (encoding === 'utf8-bom') return Buffer.from(`\ufeff${text}`)
  const bytes = Buffer.from(`\ufeff${text}`, 'utf16le')
  return encoding === 'utf16be' ? bytes.swap16() : bytes
}

/** Whether `encode` would give more than `maxBytes`. */
export function exceeds(text: string, encoding: Encoding, maxBytes: number): boolean {
  if (encoding.startsWith('utf16')) return (text.length + 1) * 2 > maxBytes
  return Buffer.byteLength(text) + (encoding === 'utf8-bom' ? 3 : 0) > maxBytes
}
