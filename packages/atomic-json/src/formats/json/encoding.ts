import { parseError } from '../../errors.js'

const { isAscii, isUtf8 } = process.getBuiltinModule('node:buffer')

/** UTF-16 is recognised by its byte order mark, so those two always carry one. */
export type Encoding = 'utf8' | 'utf8-bom' | 'utf16le' | 'utf16be'

/** The text of a file, without its byte order mark. `encode` gives the same bytes back. */
export function decode(bytes: Buffer, path: string): { text: string; encoding: Encoding } {
  if (isAscii(bytes)) return { text: bytes.toString('latin1'), encoding: 'utf8' }
  const mark = bytes.toString('hex', 0, 4)
  if (mark === 'fffe0000' || mark === '0000feff') {
    throw parseError(path, '', 0, 'it is encoded as UTF-32, not UTF-8')
  }
  if (mark.startsWith('fffe')) return decodeUtf16(bytes.subarray(2), 'utf16le', path)
  if (mark.startsWith('feff')) return decodeUtf16(bytes.subarray(2), 'utf16be', path)

  const marked = mark.startsWith('efbbbf')
  const body = marked ? bytes.subarray(3) : bytes
  const text = body.toString('utf8')
  if (!isUtf8(body)) {
    throw parseError(
      path,
      text,
      firstMisread(body, text),
      'these bytes are not UTF-8 (is it in a legacy encoding?)',
    )
  }
  return { text, encoding: marked ? 'utf8-bom' : 'utf8' }
}

function decodeUtf16(body: Buffer, encoding: Encoding, path: string): { text: string; encoding: Encoding } {
  const whole = body.subarray(0, body.length & ~1)
  const text = (encoding === 'utf16be' ? Buffer.from(whole).swap16() : whole).toString('utf16le')
  if (whole.length < body.length)
    throw parseError(path, text, text.length, 'it ends in half a UTF-16 character')
  return { text, encoding }
}

/** The offset in `text` of the first character that does not encode back to `bytes`. */
function firstMisread(bytes: Buffer, text: string): number {
  const again = Buffer.from(text)
  let at = 0
  while (at < bytes.length && bytes[at] === again[at]) at++
  // A cut-off sequence can begin with the same bytes as the replacement character.
  while (((again[at] ?? 0) & 0xc0) === 0x80) at--
  return again.toString('utf8', 0, at).length
}

export function encode(text: string, encoding: Encoding): Buffer {
  if (encoding === 'utf8') return Buffer.from(text)
  if (encoding === 'utf8-bom') return Buffer.from(`\ufeff${text}`)
  const bytes = Buffer.from(`\ufeff${text}`, 'utf16le')
  return encoding === 'utf16be' ? bytes.swap16() : bytes
}

/** Whether `encode` would give more than `maxBytes`. Text well below the limit is not measured. */
export function exceeds(text: string, encoding: Encoding, maxBytes: number): boolean {
  if ((text.length + 1) * 3 <= maxBytes) return false
  if (encoding.startsWith('utf16')) return (text.length + 1) * 2 > maxBytes
  return Buffer.byteLength(text) + (encoding === 'utf8-bom' ? 3 : 0) > maxBytes
}
