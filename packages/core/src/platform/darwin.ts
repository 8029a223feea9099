import { READ_PLAINLY } from '../fs.js'
import { isLocked } from './open-locks.js'
import type { Platform } from './platform.js'
import { posix } from './posix.js'

// O_SHLOCK and O_EXLOCK make open(2) take an flock(2) lock. Node has no names for them, but passes them on.
const SHARED = 0x10 | READ_PLAINLY
const EXCLUSIVE = 0x20 | READ_PLAINLY

export const darwin: Platform = {
  ...posix,
  name: 'darwin',
  // macOS numbers its file systems as they are loaded; the one that it started from is local.
  *isLocal(io, directory) {
    return (yield* io.statfs(directory)).type === (yield* io.statfs('/')).type
  },
  copyAttributes: ['/bin/cp', '-p', '--'],
  foldsNames: true,
  hasOnePidSpace: true,
  holdFlags: EXCLUSIVE,
  // The lock outlasts a change of host name, needs no other program, and goes before a zombie's pid does.
  *isHeld(io, { path, inode }) {
    if (inode) return yield* isLocked(io, path, { probe: SHARED, rival: EXCLUSIVE, busy: 'EAGAIN' })
    return undefined
  },
}
