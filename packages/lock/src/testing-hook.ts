// Where there is no tracer, each Node process of a command imports this first, to be held at its steps.
// It wraps Node's own binding, through which the sync, callback, promise and stream interfaces all go.
import { DIRECTORY, type Message, SOCKET } from './testing/commands/messages.js'

// biome-ignore lint/suspicious/noExplicitAny: the binding has no types
type Untyped = any

const fs = process.getBuiltinModule('node:fs')
const { resolve } = process.getBuiltinModule('node:path')
const binding = (process as Untyped).binding('fs')
const { [DIRECTORY]: root = '', [SOCKET]: address = '' } = process.env

/** For each operation, the functions that make it. A path or a descriptor is their first argument. */
const OPERATIONS = {
  open: 'open openFileHandle',
  read: 'read readBuffers readFileUtf8',
  write: 'writeBuffer writeBuffers writeString writeFileUtf8',
  truncate: 'ftruncate',
  stat: 'stat lstat fstat access existsSync readlink realpath',
  list: 'readdir',
  remove: 'unlink rmdir rmSync',
  mkdir: 'mkdir mkdtemp',
  chmod: 'chmod fchmod',
  touch: 'utimes futimes lutimes',
  rename: 'rename',
  link: 'link',
  symlink: 'symlink',
  copy: 'copyFile cpSyncOverrideFile cpSyncCopyDir',
}
const PATH_AT: Record<string, number[]> = { rename: [0, 1], link: [0, 1], copy: [0, 1], symlink: [1] }
/** Among Node's active resources: work that will end by itself. */
const UNDER_WAY = /Req|ProcessWrap|ConnectWrap|WriteWrap|Immediate/

const [TICK_MS, LONGEST_NAP_MS] = [5, 1000]

const channel = connect()
const opened = new Map<unknown, string>()
let steps = 0
/** Settles when the last async step has. They are made one at a time, so that their order is always the same. */
let queue: Promise<unknown> = Promise.resolve()

/** Gives a descriptor that blocks. A named pipe opens as a file, and a socket connects before `connect` returns. */
function connect(): number {
  if (address.startsWith('\\\\')) return fs.openSync(address, 'r+')
  const { _handle }: Untyped = process.getBuiltinModule('node:net').connect(address).pause().unref()
  _handle.setBlocking(true)
  return _handle.fd
}

function send(...messages: Message[]): void {
  fs.writeSync(channel, messages.map((message) => `${JSON.stringify(message)}\n`).join(''))
}

/** Blocks until the step may be made. Gives the function that says how it ended. */
function ask(op: string, flags: number, paths: string[]): (error?: Untyped) => void {
  const id = ++steps
  send(['step', id, op, flags, ...paths], ['idle', 0])
  if (fs.readSync(channel, Buffer.alloc(4)) === 0) process.kill(process.pid, 'SIGKILL')
  return (error) => send(['done', id, error?.errno ?? 0])
}

const pathOf = (file: unknown): string =>
  typeof file === 'number' ? (opened.get(file) ?? '') : resolve(String(file).replace(/^\\\\\?\\/, ''))

function wrap(
  owner: Untyped,
  name: string,
  around: (original: Untyped, ...args: Untyped[]) => unknown,
): void {
  const original = owner[name]?.bind(owner)
  if (original) owner[name] = (...args: unknown[]) => around(original, ...args)
}

function watch(op: string, original: Untyped, args: Untyped[]): unknown {
  const paths = (PATH_AT[op] ?? [0]).map((at) => pathOf(args[at]))
  if (!paths.some((path) => path.startsWith(root))) return original(...args)
  const begin = (): ((error: unknown, value?: Untyped) => void) => {
    const done = ask(op, op === 'open' ? args[1] : 0, paths)
    return (error, value) => {
      done(error)
      if (op !== 'open' || value === undefined) return
      const fd = value.fd ?? value
      opened.set(fd, paths[0] as string)
      // A FileHandle closes itself.
      wrap(value, 'close', (close) => {
        opened.delete(fd)
        return close()
      })
    }
  }
  const request = args.find((arg) => arg instanceof binding.FSReqCallback)
  if (!request && !args.includes(binding.kUsePromises)) {
    const end = begin()
    try {
      const value = original(...args)
      // Some functions report an error in their last argument.
      end(args.at(-1), value)
      return value
    } catch (error) {
      end(error)
      throw error
    }
  }
  const oncomplete = request?.oncomplete.bind(request)
  const result = queue.then(async () => {
    const end = begin()
    const made = new Promise((succeed, fail) => {
      if (!request) return succeed(original(...args))
      request.oncomplete = (error: unknown, value: unknown) => (error ? fail(error) : succeed(value))
      original(...args)
    })
    await made.then((value) => end(undefined, value), end)
    return made
  })
  queue = result.catch(() => {})
  if (!request) return result
  const answer = (...outcome: unknown[]): void => process.nextTick(oncomplete, ...outcome)
  return void result.then((value) => (value === undefined ? answer(null) : answer(null, value)), answer)
}

// The number of a closed descriptor is used again, perhaps for a file that is not ours.
wrap(binding, 'close', (original, fd, ...rest) => {
  opened.delete(fd)
  return original(fd, ...rest)
})
for (const [op, names] of Object.entries(OPERATIONS))
  for (const name of names.split(' ')) wrap(binding, name, (original, ...args) => watch(op, original, args))
for (const owner of [fs, fs.promises])
  for (const name of ['opendir', 'opendirSync'])
    wrap(owner, name, (original, ...args) => watch('list', original, args))
process.getBuiltinModule('node:module').syncBuiltinESMExports()

/** Makes the open of a function that would open, transfer and close in one call a step of its own. */
function inSteps(original: Untyped, [file, ...rest]: Untyped[], flags: number, mode?: number): unknown {
  if (typeof file === 'number' || !pathOf(file).startsWith(root)) return original(file, ...rest)
  const fd = fs.openSync(file, flags, mode)
  try {
    return original(fd, ...rest)
  } finally {
    fs.closeSync(fd)
  }
}
wrap(binding, 'readFileUtf8', (original, ...args) => inSteps(original, args, args[1]))
wrap(binding, 'writeFileUtf8', (original, ...args) => inSteps(original, args, args[2], args[3]))
wrap(binding, 'copyFile', (original, from, to, mode, ...rest) => {
  const { COPYFILE_EXCL } = fs.constants
  try {
    const source = fs.statSync(from)
    if (source.isFile() && source.ino !== fs.statSync(to, { throwIfNoEntry: false })?.ino) {
      fs.closeSync(fs.openSync(to, mode & COPYFILE_EXCL ? 'wx' : 'w', source.mode | 0o200))
      mode &= ~COPYFILE_EXCL
    }
  } catch {
    // The copy meets the same error, and reports it in the caller's way.
  }
  return original(from, to, mode, ...rest)
})

wrap(Atomics, 'wait', (original, ...args) => {
  send(['idle', Math.min(args[3] || TICK_MS, LONGEST_NAP_MS)])
  return original(...args)
})
setInterval(() => {
  if (!process.getActiveResourcesInfo().some((kind) => UNDER_WAY.test(kind))) send(['idle', TICK_MS])
}, TICK_MS).unref()
