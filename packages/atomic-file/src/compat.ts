// write-file-atomic's interface, on our writer. It reads arguments as loosely as that package does.
import { absolute, aFunction, badArgument, check, runAsync, runSync, type Steps } from '@x/core'
import { bytesOf } from './content.js'
import { COMMIT_RULES, type CommitSettings } from './options.js'
import { writePlainly } from './queue/write.js'

export interface Options {
  /** By default the file keeps its owner; with `false` it becomes ours. A refusal is an error only for root. */
  chown?: { uid: number; gid: number } | false | null | undefined
  encoding?: BufferEncoding | null | undefined
  fsync?: boolean | undefined
  /** Our one addition: overwrites a file that is a mount point. That write is not atomic. */
  inPlace?: boolean | undefined
  /** By default the file keeps its mode; with `false` it gets that of a new file. */
  mode?: number | string | false | null | undefined
  /** Called with the temporary file's path once it exists. The async form awaits it. */
  tmpfileCreated?: ((tmpfile: string) => unknown) | undefined
}

type Filename = string | Buffer | URL
type Data = string | ArrayBufferView
type Callback = (error?: NodeJS.ErrnoException) => void

/** Replaces the file, whole or not at all, and durably. Its directory must exist. */
function writeFileAtomic(filename: Filename, data: Data, options?: Options | BufferEncoding): Promise<void>
function writeFileAtomic(filename: Filename, data: Data, callback: Callback): void
function writeFileAtomic(
  filename: Filename,
  data: Data,
  options: Options | BufferEncoding | undefined,
  callback: Callback,
): void
function writeFileAtomic(
  filename: Filename,
  data: Data,
  options?: Options | BufferEncoding | Callback,
  callback?: Callback,
): Promise<void> {
  if (typeof options === 'function') return writeAndCall(filename, data, undefined, options)
  return writeAndCall(filename, data, options, callback)
}

function writeAndCall(
  filename: Filename,
  data: Data,
  options: Options | BufferEncoding | undefined,
  callback: Callback | undefined,
): Promise<void> {
  const written = runAsync(writing(filename, data, options, false))
  return callback ? written.then(callback as () => void, callback) : written
}

export function sync(filename: Filename, data: Data, options?: Options | BufferEncoding): void {
  runSync(writing(filename, data, options, true))
}

writeFileAtomic.sync = sync

declare namespace writeFileAtomic {
  export type { Options }
}

export default writeFileAtomic

/** @internal What `require()` of the ES module returns. TypeScript before 5.6 cannot read such a name. */
export { writeFileAtomic as 'module.exports' }

function* writing(
  filename: Filename,
  data: unknown,
  given: Options | BufferEncoding | undefined,
  blocking: boolean,
): Steps<void> {
  const path = absolute(Buffer.isBuffer(filename) ? filename.toString() : filename, 'filename')
  const options: Options = typeof given === 'string' ? { encoding: given } : (given ?? {})
  const { chown, tmpfileCreated } = options
  const settings: CommitSettings = {
    mode: modeFrom(options.mode, path),
    chown: chown ? ownerFrom(chown, path) : undefined,
    fsync: options.fsync !== false,
    inPlace: options.inPlace === true,
    keepMode: options.mode !== false,
    keepOwner: chown !== false,
    isLenient: true,
    createParents: false,
  }
  if (tmpfileCreated) {
    check('Option "tmpfileCreated"', tmpfileCreated, aFunction, path)
    settings.onStaged = (tmpfile) => {
      const returned = tmpfileCreated.call(options, tmpfile)
      return blocking ? undefined : returned
    }
  }
  yield* writePlainly(path, bytesFrom(data, String(options.encoding), path), settings, blocking)
}

/** Anything but bytes is turned into a string, and an encoding that Node does not know means UTF-8. */
function bytesFrom(data: unknown, encoding: string, path: string): Buffer {
  if (ArrayBuffer.isView(data)) return bytesOf(data)
  const text = String(data ?? '')
  if (encoding.toLowerCase() === 'hex' && text.length % 2 === 1) {
    throw badArgument('data must have an even length, to be hex; got an odd one', path)
  }
  return bytesOf(text, Buffer.isEncoding(encoding) ? encoding : 'utf8')
}

/** Takes octal digits too, as node:fs does. */
function modeFrom(mode: Options['mode'], path: string): number | undefined {
  if (mode === undefined || mode === null || mode === false) return undefined
  const bits = typeof mode === 'string' && /^[0-7]+$/.test(mode) ? Number.parseInt(mode, 8) : mode
  check('Option "mode"', bits, COMMIT_RULES.mode, path)
  return bits as number
}

function ownerFrom(chown: { uid: number; gid: number }, path: string): CommitSettings['chown'] {
  check('Option "chown"', chown, COMMIT_RULES.chown, path)
  return { uid: chown.uid, gid: chown.gid }
}
