import { JsonError, sizeError } from '../errors.js'
import type { Format, FormatContext, Printed } from '../formats/format.js'
import { DEFAULT_FORMAT } from '../formats/json/json.js'
import { decode, type Encoding } from './encoding.js'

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
  { path, maxBytes, format = DEFAULT_FORMAT }: TextSettings,
): Source {
  if (bytes === undefined) return { text: '', encoding: 'utf8' }
  if (bytes.length > maxBytes) throw sizeError(path, maxBytes)
  return decode(bytes, path, format.name)
}

/** A format is told no more of the settings than it is promised. */
export function contextOf({ path, bigint, indent }: FormatContext): FormatContext {
  return { path, bigint, indent }
}

/** The document in a source, or `undefined` if it holds none. */
export function documentOf({ text }: Pick<Source, 'text'>, settings: TextSettings): unknown {
  const { path, format = DEFAULT_FORMAT } = settings
  try {
    return text === '' ? undefined : format.parse(text, contextOf(settings))
  } catch (cause) {
    if (cause instanceof JsonError) throw cause
    if (text.trim() === '') return undefined
    const message = `${path} is not valid ${format.name}. Repair it or remove it.`
    throw new JsonError('EJSONPARSE', path, message, { cause })
  }
}
