import { sizeError } from '../errors.js'
import type { Format, FormatContext, Printed } from '../formats/format.js'
import { json } from '../formats/json/json.js'
import { decode, type Encoding, encode } from './encoding.js'

/** One version of a file's content. A missing file has the empty text. */
export interface Source extends Printed {
  encoding: Encoding
}

export interface TextSettings extends FormatContext {
  format?: Format | undefined
  maxBytes: number
}

export function sourceOf(
  bytes: Buffer | undefined,
  { path, maxBytes, format = json() }: TextSettings,
): Source {
  if (bytes === undefined) return { text: '', encoding: 'utf8' }
  if (bytes.length > maxBytes) throw sizeError(path, maxBytes)
  return decode(bytes, path, format.name)
}

/** The bytes to write, or `undefined` if `next` came back to where `source` was. */
export function bytesIfChanged(source: Source, next: Source): Buffer | undefined {
  return next.text === source.text ? undefined : encode(next.text, next.encoding)
}

/** A format is told no more of the settings than it is promised. */
export const contextOf = ({ path, bigint, indent }: FormatContext): FormatContext => ({
  path,
  bigint,
  indent,
})

const isBlank = (text: string): boolean => /^[ \t\r\n]*$/.test(text)

/** The document in a source, or `undefined` if it holds none. */
export function documentOf({ text }: Pick<Source, 'text'>, settings: TextSettings): unknown {
  return isBlank(text) ? undefined : (settings.format ?? json()).parse(text, contextOf(settings))
}
