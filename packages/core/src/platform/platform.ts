import type { BigIntStats } from 'node:fs'
import type { Io } from '../io.js'
import type { Steps } from '../steps.js'

/** What a system does. Protocols ask this for what they need, and never for the system's name. */
export interface Platform {
  /** Stands in an owner's name where there is no boot id. */
  readonly name: string

  // Files

  /** Whether only this kernel writes to the disk of an existing directory. False where that is not known. */
  isLocal(io: Io, directory: string): Steps<boolean>
  /** The error only says that another program has the file open, or is deleting it, and will soon pass. */
  isPassing(error: unknown): boolean
  /**
   * Deletes a file that its owner may be renaming at this moment, so that only one of the two succeeds.
   * False if it was gone. Throws `EBUSY` if that cannot be done while the owner has it open.
   */
  evict(io: Io, path: string): Steps<boolean>
  /** A file can be renamed over while it is open or read-only. */
  readonly replacesOpenFiles: boolean
  /** A directory can be opened and flushed. */
  readonly syncsDirectories: boolean
  /** Anyone may make a link to a directory, and rename it over another. */
  readonly switchesLinks: boolean
  /** A watch on a directory reports a change to the directory itself, and disturbs no other watch. */
  readonly watchesDirectoryItself: boolean
  /** The command that, given two paths, gives the second the ACL and extended attributes of the first. */
  readonly copyAttributes?: readonly string[] | undefined
  /** The command that, given a path on a local disk, flushes that whole disk at once and reports any failure. */
  readonly flushDisk?: readonly string[] | undefined

  // Names

  /** `..` in a path is taken from its spelling, and not from where a symlink led. */
  readonly resolvesDotsBySpelling: boolean
  /** One file usually answers to several names, which differ in case or in form. */
  readonly foldsNames: boolean
  /** A file has the same `dev` by its path as by its descriptor. */
  readonly hasStableDevices: boolean

  // Processes

  /** It has POSIX signals, process groups and execute bits. */
  readonly hasSignals: boolean
  /** A pid means the same to every process on the host: there are no PID namespaces. */
  readonly hasOnePidSpace: boolean
  /** The pids above this process, nearest first, as far as they can be told. */
  ancestors(): number[]
  /** This thread as the kernel knows it, where the kernel tells. */
  identify?(): Identity | undefined
  /** What the kernel says of a thread that `identify` named, unless it is gone or hidden. */
  describe?(pid: number, thread: number): Task | undefined
  /** Whether the process that has this pid now was already running at `time`. It may be slow. */
  wasRunningAt?(pid: number, time: number): boolean

  // Holders

  /** Flags for opening a file on a local disk, by which the kernel will know that it is held. */
  readonly holdFlags: number
  /** Whether anybody holds the file; `undefined` if the system cannot tell. */
  isHeld?(io: Io, file: Suspect): Steps<boolean | undefined>
  /** A short path to an open file or directory. With it, a holder can answer other containers on a socket. */
  pathOf?(fd: number): string
}

export interface Identity {
  host: string | undefined
  boot: string
  namespace: string
  thread: number
  start: string
}

export interface Task {
  state: 'running' | 'stopped' | 'dead'
  /** Clock ticks from the boot to its start. */
  start: string
}

/** A file that claims to be held. */
export interface Suspect {
  path: string
  stats: BigIntStats
  /** The inode that its record was written to. Only a holder on a local disk, with `holdFlags`, says. */
  inode?: string | undefined
  /** The boot id or system that its owner named. */
  boot?: string | undefined
  /** The process that should have it open, if that is known to be in our PID namespace. */
  pid?: number | undefined
}
