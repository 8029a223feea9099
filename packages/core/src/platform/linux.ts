import { wallClock } from '../time.js'
import type { Platform } from './platform.js'
import { posix } from './posix.js'
import { ancestors, describe, descriptorLimit, hasOpen, identify } from './proc.js'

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

/** A holder renews its file every second. Only one that has missed a beat is worth a search of /proc. */
const SILENT_MS = 1250

export const linux: Platform = {
  ...posix,
  *isLocal(io, directory) {
    return LOCAL_TYPES.has((yield* io.statfs(directory)).type >>> 0)
  },
  watchesDirectoryItself: true,
  copyAttributes: ['cp', '--attributes-only', '--preserve=mode,xattr', '--'],
  copyAcl: ['cp', '--attributes-only', '--preserve=mode', '--'],
  descriptorLimit,
  ancestors,
  identify,
  describe,
  // biome-ignore lint/correctness/useYield: other systems ask the disk
  *isHeld(_, { stats, inode, pid }) {
    if (inode && inode !== String(stats.ino)) return false
    // A file that was moved, linked or restored can have the inode that it names, and outlast its hold.
    const isSuspect = stats.size === 0n || Math.abs(wallClock() - Number(stats.mtimeMs)) > SILENT_MS
    return pid && isSuspect ? hasOpen(pid, stats.ino) : undefined
  },
  pathOf: (fd) => `/proc/self/fd/${fd}`,
}
