// Between bytes, which @x/atomic-file commits, and the drafts that changes work on.
import { type FileRequest, KEEP } from '@x/atomic-file/internal'
import { codeOf } from '@x/core'
import { Draft } from './document/draft.js'
import { encode } from './document/encoding.js'
import { type Source, sourceOf } from './document/source.js'
import type { Settings } from './options.js'

/** What this thread printed last. A change that is given the same bytes need not decode them, nor prove them plain. */
let latest: WeakRef<{ bytes: Buffer; source: Source }> | undefined

/** What `isBlank` parsed, until the change takes it. */
const DRAFT = Symbol()

type Bytes = Buffer & { [DRAFT]?: Draft | undefined }

export function draftOf(bytes: Bytes | undefined, settings: Settings): Draft {
  const parsed = bytes?.[DRAFT]
  if (bytes && parsed) bytes[DRAFT] = undefined
  if (parsed?.settings === settings) return parsed
  const known = latest?.deref()
  const isKnown = known && bytes && bytes.length <= settings.maxBytes && bytes.equals(known.bytes)
  return new Draft(isKnown ? known.source : sourceOf(bytes, settings), settings)
}

/** What to do to a file that holds `stored`, for it to hold `next`. */
export function changeOf(stored: Source | undefined, next: Source): Buffer | typeof KEEP {
  if (next.text === stored?.text) return KEEP
  const bytes = encode(next.text, next.encoding)
  // One object for all, since each target of a WeakRef lives until the batch has ended.
  const known = latest?.deref()
  if (known) [known.bytes, known.source] = [bytes, next]
  else latest = new WeakRef({ bytes, source: next })
  return bytes
}

/** Text that does not parse is waited for as an emptied file is: it may be half of another program's save. */
export function isBlank(this: Settings, bytes: Bytes): boolean {
  try {
    bytes[DRAFT] = draftOf(bytes, this)
    return bytes[DRAFT].doc === undefined
  } catch (error) {
    return codeOf(error) === 'EJSONPARSE'
  }
}

/** These files often hold secrets, so what is created for them is private. */
const FOR_COMMITS = { newMode: 0o600, directoryMode: 0o700, isBlank }

export function fileOf(settings: Settings): FileRequest {
  return { path: settings.path, settings: Object.assign(settings, FOR_COMMITS) }
}
