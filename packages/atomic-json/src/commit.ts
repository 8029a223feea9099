// Between bytes, which @x/atomic-file commits, and text, which the changes work on.
import type { FileRequest } from '@x/atomic-file/internal'
import { bytesIfChanged, documentOf, type Source, sourceOf } from './document/source.js'
import { type Settings, sizeCheck } from './options.js'

/** Calls that share a commit pass bytes along. This spares each the work of decoding its predecessor's. */
const SOURCE = Symbol()

type Encoded = Buffer & { [SOURCE]?: Source }

export function decoded(bytes: Encoded | undefined, settings: Settings): Source {
  const known = bytes && bytes.length <= settings.maxBytes ? bytes[SOURCE] : undefined
  return known ?? sourceOf(bytes, settings)
}

/** `undefined` if nothing changed. */
export function encoded(source: Source, next: Source): Buffer | undefined {
  const bytes: Encoded | undefined = bytesIfChanged(source, next)
  if (bytes) bytes[SOURCE] = next
  return bytes
}

/** A line that starts with something other than a comment, a byte order mark or the NUL of UTF-16. */
const CONTENT = /^[ \t]*[^\s#/*\0\xef\xfe\xff]/m
const SAMPLE = 4096

/** This is asked on most commits, so only what looks like comments alone is parsed. */
function holdsNoDocument(bytes: Buffer, settings: Settings): boolean {
  try {
    return (
      !CONTENT.test(bytes.toString('latin1', 0, SAMPLE)) &&
      documentOf(sourceOf(bytes, settings), settings) === undefined
    )
  } catch {
    return false
  }
}

/** These files often hold secrets, so what is created for them is private. */
export function fileOf(settings: Settings): FileRequest {
  const { path, mode, fsync, inPlace, preserve, strict, backup, signal, lock } = settings
  const isBlank = (bytes: Buffer): boolean => holdsNoDocument(bytes, settings)
  const checkSize = sizeCheck(settings)
  return {
    path,
    settings: {
      mode,
      fsync,
      inPlace,
      preserve,
      strict,
      backup,
      signal,
      lock,
      newMode: 0o600,
      directoryMode: 0o700,
      checkSize,
      isBlank,
    },
  }
}
