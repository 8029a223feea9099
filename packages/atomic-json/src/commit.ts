// Between bytes, which @x/atomic-file commits, and text, which the changes work on.
import { type Edit, type EditContext, editFile, type FileRequest, removeFile } from '@x/atomic-file/internal'
import type { Steps } from '@x/core'
import type { Change } from './changes.js'
import { bytesIfChanged, type Source, sourceOf } from './formats/json/draft.js'
import { type Settings, sizeCheck } from './options.js'

/** Applies a change under the file's lock, after this thread's earlier async calls on it. */
export function commit<T>(settings: Settings, change: Change<T>, sync: boolean): Steps<T> {
  return editFile(fileOf(settings), ([bytes], context) => applying(change, bytes, settings, context), sync)
}

export function remove(settings: Settings, sync: boolean): Steps<void> {
  return removeFile(fileOf(settings), sync) as Steps<void>
}

function* applying<T>(
  change: Change<T>,
  bytes: Buffer | undefined,
  settings: Settings,
  context: EditContext,
): ReturnType<Edit<T>> {
  const source = decoded(bytes, settings)
  const [next, result] = yield* change(source, context)
  return [[encoded(source, next)], result]
}

/** Calls that share a commit pass bytes along. This spares each the work of decoding its predecessor's. */
const sources = new WeakMap<Buffer, Source>()

export function decoded(bytes: Buffer | undefined, settings: Settings): Source {
  const known = bytes && bytes.length <= settings.maxBytes ? sources.get(bytes) : undefined
  return known ?? sourceOf(bytes, settings)
}

/** `undefined` if nothing changed. */
export function encoded(source: Source, next: Source): Buffer | undefined {
  const bytes = bytesIfChanged(source, next)
  if (bytes) sources.set(bytes, next)
  return bytes
}

const isBlank = (bytes: Buffer): boolean =>
  bytes.length < 16 && /^[\s\0\xef\xbb\xbf\xfe\xff]*$/.test(bytes.toString('latin1'))

/** These files often hold secrets, so what is created for them is private. */
export function fileOf(settings: Settings): FileRequest {
  const { path, mode, fsync, inPlace, preserve, strict, signal, lock } = settings
  const created = { newMode: 0o600, directoryMode: 0o700 }
  const checkSize = sizeCheck(settings)
  return {
    path,
    settings: { mode, fsync, inPlace, preserve, strict, signal, lock, ...created, checkSize, isBlank },
  }
}
