import type { BigIntStats, Stats, StatsFs } from 'node:fs'
import type { Steps } from '../steps.js'

/** The file operations by which a platform finds its answers. */
export interface Probes {
  readonly local: boolean
  statfs(path: string): Steps<StatsFs>
  realpath(path: string): Steps<string>
  lstat(path: string): Steps<Stats | undefined>
  openOnce(path: string, flags: number): Steps<number>
  close(fd: number): Steps<void>
  chmod(path: string, mode: number): Steps<void>
  unlink(path: string): Steps<boolean>
}

/** What a system does. Protocols ask this for what they need, and never for the system's name. */
export interface Platform {
  /** Stands in an owner's name where there is no boot id. */
  readonly name: string

  // Files

  /** Whether only this kernel writes to the disk of an existing directory. False where that is not known. */
  isLocal(io: Probes, directory: string): Steps<boolean>
  /** The error only says that another program has the file open, or is deleting it, and will soon pass. */
  isPassing(error: unknown): boolean
  /**
   * Deletes a file that its owner may be renaming at this moment, so that only one of the two succeeds.
   * False if it was gone. Throws `EBUSY` if that cannot be done while the owner has it open.
   */
  evict(io: Probes, path: string): Steps<boolean>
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
  /** The same for the ACL alone, where a file that has one shows its mask as the group's rights. */
  readonly copyAcl?: readonly string[] | undefined
  /** How many descriptors this process may have open, where the system tells. */
  descriptorLimit?(): number | undefined

  // Names

  /** `..` in a path is taken from its spelling, and not from where a symlink led. */
  readonly resolvesDotsBySpelling: boolean
  /** One file usually answers to several names, which differ in case or in form. */
  readonly foldsNames: boolean
  /** The real paths of directories whose names stand for a process's open files, as /dev/stdout does. */
  readonly descriptors?: RegExp | undefined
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

  // Holders

  /** Flags for opening a file on a local disk, by which the kernel will know that it is held. */
  readonly holdFlags: number
  /** Whether anybody holds the file; `undefined` if the system cannot tell. */
  isHeld?(io: Probes, file: Suspect): Steps<boolean | undefined>
  /** A short path to an open file or directory. With it, a holder can answer other containers on a socket. */
  pathOf?(fd: number): string
}

export interface Identity {
  host: string
  boot: string
  namespace: string
  thread: number
  start: string
}

export interface Task {
  state: 'running' | 'stopped' | 'dead'
  /** Clock ticks from the boot to its start. */
  start: string
  parent: number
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
