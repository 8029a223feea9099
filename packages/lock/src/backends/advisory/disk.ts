import type { Stats } from 'node:fs'
import { type Io, STICKY, type Steps, wallClock } from '@x/core'

export type Seen = Pick<Stats, 'ino' | 'mode' | 'mtimeMs' | 'ctimeMs'>

/** How one caller reaches a lock's directory. proper-lockfile lets its users bring their own calls. */
export interface Disk {
  readonly sync: boolean
  /** For the owner file. Left out if the directory is on no real disk, where no other process can meet it. */
  readonly io: Io | undefined
  /** False if something is already there. */
  make(path: string): Steps<boolean>
  look(path: string): Steps<Seen | undefined>
  touch(path: string): Steps<void>
  /** False if it was already gone. */
  remove(path: string): Steps<boolean>
}

export function realDisk(io: Io): Disk {
  return {
    sync: io.sync,
    io,
    make: (path) => io.mkdir(path, STICKY | 0o777),
    look: (path) => io.lstat(path),
    touch: (path) => io.lutimes(path, wallClock() / 1000, wallClock() / 1000),
    remove: (path) => io.rmdir(path),
  }
}
