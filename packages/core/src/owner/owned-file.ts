import type { BigIntStats } from 'node:fs'
import type { Owner } from './owner.js'

export const DEFAULT_LEASE_MS = 10_000
export const LONGEST_LEASE_MS = 2 ** 31 - 1

/** A file that stands for its owner, and whose mtime is that owner's heartbeat. */
export interface OwnedFile {
  path: string
  /** `undefined` for a file whose record was never finished. */
  owner: Owner | undefined
  lease: number
  /** The side directory in which its owner would listen. */
  side?: string | undefined
  /** Its record, if that has been read. */
  text?: string | undefined
}

/** Adds to a record, which is one line of JSON, the inode that it is written to. A copy then gives itself away. */
export function withInode(record: Buffer, inode: bigint): Buffer {
  return Buffer.from(`${record.toString('utf8', 0, record.length - 2)},"inode":"${inode}"}\n`)
}

export function inodeIn(record: string): string | undefined {
  return /,"inode":"(\d+)"\}\n$/.exec(record)?.[1]
}

/**
 * A file whose record could not be written has this access time, in seconds, plus its creator's pid. That
 * takes no space on the disk, and a time so far ahead is not changed by a read.
 */
export const PID_EPOCH = 2 ** 31 - 2 ** 23

export function pidIn({ atimeMs }: BigIntStats): number | undefined {
  const pid = Math.round(Number(atimeMs) / 1000) - PID_EPOCH
  return pid > 0 ? pid : undefined
}
