import { platform } from './index.js'

/** How a system's own file locks behave. It stands apart from `Platform`, as only two backends need it. */
export interface KernelLocks {
  /** The flags with which open(2) also takes flock(2)'s lock, or fails with EAGAIN. */
  readonly openFlags?: { readonly shared: number; readonly exclusive: number }
  /** The file in which the kernel lists who holds its locks. */
  readonly table?: string
  /** `fcntl()` takes a record lock, of which the exclusive kind needs a file that is open for writing. */
  readonly hasRecordLocks?: boolean
  /** For calling flock(2) in the C library: the function that gives errno's address. */
  readonly errnoFunction?: string
  /** Asking flock(2) for a shared lock turns an exclusive one into that, with no gap. */
  readonly downgradesFlock: boolean
  /** The number that fs-ext gives, with no name, for a lock that is held. */
  readonly busyErrno?: number
}

const KERNEL_LOCKS: Record<string, KernelLocks> = {
  linux: {
    table: '/proc/locks',
    hasRecordLocks: true,
    errnoFunction: '__errno_location',
    downgradesFlock: true,
  },
  darwin: { openFlags: { shared: 0x10, exclusive: 0x20 }, downgradesFlock: true },
  win32: { busyErrno: 140, downgradesFlock: false },
}

export function kernelLocks(): KernelLocks {
  return KERNEL_LOCKS[platform().name] ?? { downgradesFlock: false }
}
