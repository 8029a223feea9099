import type { Io } from '../io.js'
import type { Steps } from '../steps.js'
import type { ProcIdentity } from './proc.js'

/** What a system does. Protocols ask this for what they need, and never for the system's name. */
export interface Platform {
  /** Stands in an owner's name where there is no boot id. */
  readonly name: string
  /** The error only says that another program has the file open, or is deleting it, and will soon pass. */
  isPassing(error: unknown): boolean
  /** A file can be renamed over while it is open or read-only. */
  readonly replacesOpenFiles: boolean
  /** A directory can be opened and flushed. */
  readonly syncsDirectories: boolean
  /** Anyone may make a link to a directory, and rename it over another. */
  readonly switchesLinks: boolean
  /** `..` in a path is taken from its spelling, and not from where a symlink led. */
  readonly resolvesDotsBySpelling: boolean
  /** It has POSIX signals, process groups and execute bits. */
  readonly hasSignals: boolean
  /** The kernel lists who holds its locks, and has record locks that belong to one descriptor. */
  readonly hasLockTable: boolean
  /** Whether only this kernel writes to the disk of an existing directory. False where that is not known. */
  isLocal(io: Io, directory: string): Steps<boolean>
  /** This thread as the kernel knows it, where the kernel tells. */
  identify(): ProcIdentity | undefined
}
