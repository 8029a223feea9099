import type { Platform } from './platform.js'
import { posix } from './posix.js'
import { readSelf } from './proc.js'

/** statfs(2) types of Linux file systems that only this kernel writes to. */
const LOCAL_TYPES = new Set([
  0xef53, // ext2, ext3, ext4
  0x58465342, // XFS
  0x9123683e, // Btrfs
  0x01021994, // tmpfs
  0x858458f6, // ramfs
  0x794c7630, // overlayfs
  0x2fc12fc1, // ZFS
  0xf2f52010, // F2FS
  0xca451a4e, // bcachefs
])

export const linux: Platform = {
  ...posix,
  hasLockTable: true,
  *isLocal(io, directory) {
    return LOCAL_TYPES.has((yield* io.statfs(directory)).type >>> 0)
  },
  identify: readSelf,
}
