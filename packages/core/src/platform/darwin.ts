import { READ_PLAINLY } from '../fs.js'
import { wallClock } from '../time.js'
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
  wasRunningAt,
  holdFlags: EXCLUSIVE,
  // The lock outlasts a change of host name, needs no other program, and goes before a zombie's pid does.
  *isHeld(io, { path, inode, pid }) {
    if (inode || pid) return yield* isLocked(io, path, { probe: SHARED, rival: EXCLUSIVE, busy: 'EAGAIN' })
    return undefined
  },
}

/** For holders that take no lock, as those of version 0.1 do not. A sandbox may refuse to run ps(1). */
function wasRunningAt(pid: number, time: number): boolean {
  const { stdout } = process
    .getBuiltinModule('node:child_process')
    .spawnSync('/bin/ps', ['-o', 'state=', '-o', 'etime=', '-p', String(pid)], { encoding: 'utf8' })
  const elapsed = /^\s*[^Z\s]\S*\s+([\d:-]+)\s*$/.exec(stdout ?? '')?.[1]
  if (!elapsed) return false
  const [seconds = 0, minutes = 0, hours = 0, days = 0] = elapsed.split(/\D/).map(Number).reverse()
  const age = (((days * 24 + hours) * 60 + minutes) * 60 + seconds) * 1000
  // ps counts whole seconds.
  return wallClock() - age <= time + 2000
}
