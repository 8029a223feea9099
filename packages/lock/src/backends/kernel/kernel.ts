import type { BigIntStats } from 'node:fs'
import type { LockMode } from '../../backend.js'
import type { Content } from './content.js'

export interface OpenFile {
  readonly path: string
  readonly fd: number
  readonly identity: BigIntStats
}

/** One kind of lock that the kernel keeps on an open file, and frees when the file is closed. */
export interface Kernel {
  /** The backend's name. */
  readonly name: string
  /** The bytes of its lock files. */
  readonly content: Content
  /** An exclusive lock needs a descriptor that is open for writing. */
  readonly mustWrite: boolean
  /** An exclusive holder leaves its record even without a label, which doubles the time in system calls. */
  readonly alwaysRecords: boolean
  /** Never waits: false if the lock is held. */
  tryLock(file: OpenFile, mode: LockMode): boolean
  /** Turns an exclusive lock into a shared one, with no gap. False if it was lost instead. */
  readonly downgrade?: ((file: OpenFile) => boolean) | undefined
  unlock(file: OpenFile): void
}
