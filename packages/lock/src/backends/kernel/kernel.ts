import type { LockMode } from '../../internal.js'

/** One kind of lock that the kernel keeps on an open file, and frees when the file is closed. */
export interface Kernel {
  /** The backend's name. */
  readonly name: string
  /** An exclusive lock needs a descriptor that is open for writing. */
  readonly mustWrite: boolean
  /** Never waits: false if the lock is held. */
  tryLock(fd: number, mode: LockMode): boolean
  unlock(fd: number): void
}
