// Between bytes, which @x/atomic-file commits, and the drafts that changes work on.
import { type FileRequest, KEEP } from '@x/atomic-file/internal'
import { codeOf } from '@x/core'
import { Draft } from './document/draft.js'
import { encode } from './document/encoding.js'
import { type Source, sourceOf } from './document/source.js'
import { checkSize, type Settings } from './options.js'

/** Calls that share a commit pass bytes along. This spares each the work of decoding its predecessor's. */
const SOURCE = Symbol()
/** What `isBlank` parsed, until the change takes it. */
const DRAFT = Symbol()

type Bytes = Buffer & { [SOURCE]?: Source; [DRAFT]?: Draft | undefined }

export function draftOf(bytes: Bytes | undefined, settings: Settings): Draft {
  const parsed = bytes?.[DRAFT]
  if (bytes && parsed) bytes[DRAFT] = undefined
  if (parsed?.settings === settings) return parsed
  const known = bytes && bytes.length <= settings.maxBytes ? bytes[SOURCE] : undefined
  return new Draft(known ?? sourceOf(bytes, settings), settings)
}

/** What to do to a file that holds `stored`, for it to hold `next`. */
export function changeOf(stored: Source | undefined, next: Source): Buffer | typeof KEEP {
  if (next.text === stored?.text) return KEEP
  const bytes: Bytes = encode(next.text, next.encoding)
  bytes[SOURCE] = next
  return bytes
}

/** These files often hold secrets, so what is created for them is private. */
export function fileOf(settings: Settings): FileRequest {
  // Text that does not parse is waited for as an emptied file is: it may be half of another program's save.
  const isBlank = (bytes: Bytes): boolean => {
    try {
      bytes[DRAFT] = draftOf(bytes, settings)
      return bytes[DRAFT].doc === undefined
    } catch (error) {
      return codeOf(error) === 'EJSONPARSE'
    }
  }
  const own = {
    newMode: 0o600,
    directoryMode: 0o700,
    checkSize: checkSize.bind(undefined, settings),
    isBlank,
  }
  return { path: settings.path, settings: Object.assign(own, settings) }
}
