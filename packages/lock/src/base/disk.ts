import { Io } from './io.js'
import { clock, type Steps } from './steps.js'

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

/** Mounts and links change, so an answer is asked for again after this long. */
const REMEMBER_MS = 2000
const MOST_REMEMBERED = 1000
const known = new Map<string, { local: boolean; until: number }>()

/**
 * Whether an existing directory is known to be on a local disk. The question itself could hang on a
 * network disk, so an async caller asks it in the thread pool.
 */
export function* isLocal(directory: string, sync: boolean): Steps<boolean> {
  const remembered = known.get(directory)
  if (remembered && clock() < remembered.until) return remembered.local
  const local = yield* probe(directory, new Io(sync, false))
  if (known.size >= MOST_REMEMBERED) known.clear()
  known.set(directory, { local, until: clock() + REMEMBER_MS })
  return local
}

function* probe(directory: string, io: Io): Steps<boolean> {
  // Windows reports no type, but the real path of a mapped drive is a UNC path.
  if (process.platform === 'win32') return !(yield* io.realpath(directory)).startsWith('\\\\')
  const { type } = yield* io.statfs(directory)
  if (process.platform === 'linux' || process.platform === 'android') return LOCAL_TYPES.has(type >>> 0)
  // macOS numbers its file systems as they are loaded; the one that it started from is local.
  return process.platform === 'darwin' && type === (yield* io.statfs('/')).type
}
