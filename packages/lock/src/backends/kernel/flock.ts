// Three ways to one lock, flock(2)'s. Processes that take different ways still exclude each other.
import { codeOf, fs, isSameFile, kernelLocks, READ_PLAINLY } from '@x/core'
import { LockError } from '../../errors.js'
import { expectFunctions, lazily } from '../dependency.js'
import { Content } from './content.js'
import type { Kernel, OpenFile } from './kernel.js'

type Operation = 'shnb' | 'exnb' | 'un'
type Flock = (fd: number, operation: Operation) => void

const fsExt = /* @__PURE__ */ lazily<Kernel>({
  backend: 'flock',
  names: ['fs-ext'],
  range: '2',
  option: 'fsExt',
  instead: 'fcntl() or lockfile(), which need no compiler',
  adapt: (module) => byCall(expectFunctions<{ flockSync: Flock }>(module, 'flockSync').flockSync),
})

let found: Kernel | undefined

/** fs-ext where it can be used, and otherwise what the system offers. */
export function loadFlock(path: string, given: object | undefined): Kernel {
  if (given) return loadAddon(path, given)
  try {
    found ??= loadAddon(path)
  } catch (error) {
    found = byOpening() ?? byForeignCall()
    if (!found) throw error
  }
  return found
}

function loadAddon(path: string, given?: object): Kernel {
  const { deno, bun } = process.versions
  const { isMainThread } = process.getBuiltinModule('node:worker_threads')
  if (isMainThread && !deno && !bun) return fsExt(path, given)
  const where = isMainThread ? `on ${deno ? 'Deno' : 'Bun'}` : 'in a worker thread'
  const message = `The flock backend cannot run ${where}, where fs-ext cannot be used. Lock on Node's main thread, or use ${deno ? '' : 'fcntl() or '}lockfile() in every process.`
  throw new LockError('ELOCKBACKEND', path, message)
}

function traits(): Pick<Kernel, 'name' | 'content' | 'mustWrite' | 'alwaysRecords'> {
  // A system that lists the pids of its holders needs no record to name them.
  return {
    name: 'flock',
    content: new Content('flock'),
    mustWrite: false,
    alwaysRecords: !kernelLocks().table,
  }
}

/** Only calls that never wait: one that did would take a thread of the pool, and could not be called off. */
function byCall(flock: Flock): Kernel {
  const { busyErrno, downgradesFlock } = kernelLocks()
  const tryLock: Kernel['tryLock'] = ({ fd }, mode) => {
    try {
      flock(fd, mode === 'shared' ? 'shnb' : 'exnb')
      return true
    } catch (error) {
      if (codeOf(error) === 'EAGAIN' || codeOf(error) === 'EWOULDBLOCK') return false
      if (busyErrno && (error as NodeJS.ErrnoException).errno === busyErrno) return false
      throw error
    }
  }
  const downgrade = downgradesFlock ? (file: OpenFile) => tryLock(file, 'shared') : undefined
  return { ...traits(), tryLock, downgrade, unlock: ({ fd }) => flock(fd, 'un') }
}

interface Ffi {
  dlopen(path: null, signatures: object): { functions: Record<string, (...values: number[]) => number> }
  getInt32(address: unknown): number
}

const OPERATIONS: Record<Operation, number> = { shnb: 5, exnb: 6, un: 8 }

function byForeignCall(): Kernel | undefined {
  const { errnoFunction } = kernelLocks()
  try {
    const ffi = errnoFunction && (process.getBuiltinModule('node:ffi') as Ffi | undefined)
    if (!ffi) return undefined
    const { functions } = ffi.dlopen(null, {
      flock: { arguments: ['i32', 'i32'], return: 'i32' },
      [errnoFunction]: { arguments: [], return: 'pointer' },
    })
    const errnoAt = functions[errnoFunction]?.()
    return byCall((fd, operation) => {
      if (functions.flock?.(fd, OPERATIONS[operation]) === 0) return
      const errno = -ffi.getInt32(errnoAt)
      const code = process.getBuiltinModule('node:util').getSystemErrorName(errno)
      throw Object.assign(new Error(`${code}: flock failed`), { code, errno })
    })
  } catch {
    // The permission model forbids it, or this Node is linked statically.
    return undefined
  }
}

/** The lock is a second descriptor of the file, so it cannot change its mode. */
function byOpening(): Kernel | undefined {
  const { openFlags } = kernelLocks()
  if (!openFlags) return undefined
  const locks = new WeakMap<OpenFile, number>()
  const provenDisks = new Set<bigint>()
  const unlock = (file: OpenFile): void => {
    const fd = locks.get(file)
    if (locks.delete(file)) fs.closeSync(fd as number)
  }
  const tryLock: Kernel['tryLock'] = (file, mode) => {
    const fd = openLocked(file, openFlags[mode])
    if (fd === undefined) return false
    locks.set(file, fd)
    try {
      if (!provenDisks.has(file.identity.dev)) refuseIgnoredFlag(file, openFlags.exclusive)
    } catch (error) {
      unlock(file)
      throw error
    }
    provenDisks.add(file.identity.dev)
    return true
  }
  return { ...traits(), tryLock, unlock }
}

/** `undefined` if the lock is held, or the path has come to name another file. */
function openLocked(file: OpenFile, flag: number): number | undefined {
  let fd: number
  try {
    fd = fs.openSync(file.path, READ_PLAINLY | flag)
  } catch (error) {
    if (codeOf(error) === 'EAGAIN' || codeOf(error) === 'ENOENT') return undefined
    throw error
  }
  if (isSameFile(fs.fstatSync(fd, { bigint: true }), file.identity)) return fd
  fs.closeSync(fd)
  return undefined
}

/** A system that does not know the flag opens the file all the same. For a file that we have locked. */
function refuseIgnoredFlag(file: OpenFile, exclusive: number): void {
  const second = openLocked(file, exclusive)
  if (second === undefined) return
  fs.closeSync(second)
  throw Object.assign(new Error('The file could be locked twice'), { code: 'ENOTSUP' })
}
