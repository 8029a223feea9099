import { codeOf } from '../errors.js'
import { quietly, type Steps, tolerate } from '../steps.js'
import { isLocked, type OpenLock } from './open-locks.js'
import type { Platform, Probes } from './platform.js'
import { posix } from './posix.js'

/** libuv's UV_FS_O_EXLOCK opens with no sharing: it fails while any other handle is open, and they after it. */
const ALONE = 0x10000000
/** UV_FS_O_TEMPORARY deletes the file when it is closed. */
const DELETE_ON_CLOSE = 0x40
const SHARING: OpenLock = { probe: ALONE, rival: ALONE, busy: 'EBUSY' }

export const windows: Platform = {
  ...posix,
  name: 'win32',
  // Windows reports no type, but the real path of a mapped drive is a UNC path.
  *isLocal(io, directory) {
    return !(yield* io.realpath(directory)).startsWith('\\\\')
  },
  // A deleted file keeps its name, and refuses all access, until it is closed.
  isPassing: (error) => ['EPERM', 'EACCES', 'EBUSY'].includes(codeOf(error) ?? ''),
  evict,
  replacesOpenFiles: false,
  syncsDirectories: false,
  switchesLinks: false,
  resolvesDotsBySpelling: true,
  foldsNames: true,
  // With libuv 1.49 and 1.50, on Windows 11 24H2.
  hasStableDevices: false,
  hasSignals: false,
  hasOnePidSpace: true,
  *isHeld(io, { path, boot }) {
    const isOpen = yield* isLocked(io, path, SHARING)
    // What a Linux guest or a remote client has open need not be open here.
    return isOpen || (io.local && boot === 'win32' ? isOpen : undefined)
  },
}

/**
 * A rename and an unlink each open the file and then act on the handle, so both can succeed, and the unlink
 * then deletes the file under its new name. An open with no sharing cannot overlap a rename.
 */
function* evict(io: Probes, path: string): Steps<boolean> {
  const open = () => tolerate(io.openOnce(path, ALONE | DELETE_ON_CLOSE), 'ENOENT')
  let fd: number | undefined
  try {
    fd = yield* open()
  } catch (error) {
    // A read-only file cannot be opened for deletion.
    if (codeOf(error) !== 'EPERM' || (yield* isLocked(io, path, SHARING))) throw error
    yield* quietly(io.chmod(path, 0o644))
    fd = yield* open()
  }
  if (fd === undefined) return false
  yield* io.close(fd)
  // A runtime that ignores the flags has deleted nothing.
  return !(yield* io.lstat(path)) || (yield* io.unlink(path))
}
