import { adopt, codeOf, optionHidingLocks } from '@x/core'
import type { LockMode } from '../../backend.js'
import { LockError } from '../../errors.js'
import { type KernelFile, LOCKED } from './file.js'

/** One kind of lock that the kernel keeps on an open file, and frees when the file is closed. */
export interface Kernel {
  /** The backend's name. */
  readonly name: string
  /** An exclusive lock needs a descriptor that is open for writing. */
  readonly mustWrite: boolean
  /** An exclusive holder leaves its record even without a label, which doubles the time in system calls. */
  readonly alwaysRecords: boolean
  /** Never waits: false if the lock is held. */
  tryLock(file: KernelFile, mode: LockMode): boolean
  /** Turns an exclusive lock into a shared one, with no gap. False if it was lost instead. */
  readonly downgrade?: ((file: KernelFile) => boolean) | undefined
  unlock(file: KernelFile): void
}

/** For a real path on a network disk, where a lock can succeed and yet keep no other host out. */
export function refuseHiddenLocks({ name }: Kernel, path: string): void {
  const option = optionHidingLocks(path, name === 'flock' ? 'flock' : 'posix')
  if (!option) return
  const message = `The disk of ${path} is mounted with "${option}", so other hosts would not see ${name} locks. Mount it without that option, or use lockfile() in every process.`
  throw new LockError('ELOCKBACKEND', path, message)
}

const NO_LOCKS = ['ENOLCK', 'ENOSYS', 'ENOTSUP', 'EOPNOTSUPP', 'EINVAL']

/** `kernel.tryLock`, with errors that name the file and say what to do. */
export function tryLock(kernel: Kernel, file: KernelFile, mode: LockMode): boolean {
  try {
    return kernel.tryLock(file, mode)
  } catch (cause) {
    const code = codeOf(cause) ?? ''
    if (LOCKED.includes(code)) return false
    // NFS turns flock(2) into a record lock.
    if (code === 'EBADF' && file.unwritable) throw file.unwritable
    if (!NO_LOCKS.includes(code)) throw adopt(Object.assign(cause as Error, { path: file.path }))
    const message = `The disk of ${file.path} gives no ${kernel.name} locks (${code}). Remove that file, and use lockfile() in every process.`
    throw new LockError('ELOCKBACKEND', file.path, message, { cause })
  }
}
