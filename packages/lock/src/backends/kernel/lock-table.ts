import type { BigIntStats } from 'node:fs'
import { fs, type Io, kernelLocks, quietly, type Steps, self, settle } from '@x/core'
import type { Holder, LockMode } from '../../backend.js'
import type { Kernel } from './kernel.js'

const PAGE = 4096
const LISTED = /^\d+: (\w+) +\w+ +(READ|WRITE) +(-?\d+) ([0-9a-f]+):([0-9a-f]+):(\d+) /gm

/** The holders that Linux lists. It leaves out other PID namespaces, and has no pid for our record locks. */
export function* listed(io: Io, kernel: Kernel, file: BigIntStats, mode: LockMode): Steps<Holder[]> {
  const path = kernelLocks().table
  const table = path ? yield* quietly(readLockTable(io, path)) : undefined
  const holders: Holder[] = []
  for (const [, kind, access, pid, major, minor, inode] of table?.matchAll(LISTED) ?? []) {
    if ((kind === 'FLOCK') !== (kernel.name === 'flock') || (access === 'READ') !== (mode === 'shared'))
      continue
    if (inode !== String(file.ino) || device(BigInt(`0x${major}`), BigInt(`0x${minor}`)) !== file.dev)
      continue
    holders.push(Number(pid) > 0 ? { mode, pid: Number(pid), host: self().hostName } : { mode })
  }
  return holders
}

/**
 * Each read is a snapshot of up to a page, and may take milliseconds. One more after a short one could
 * only repeat entries, if a lock has been added meanwhile.
 */
function* readLockTable(io: Io, path: string): Steps<string> {
  const buffer = Buffer.allocUnsafe(PAGE)
  const fd = fs.openSync(path, 'r')
  const later = (): Promise<number> =>
    new Promise((resolve) => fs.read(fd, buffer, 0, PAGE, null, (error, count) => resolve(error ? 0 : count)))
  try {
    for (let table = ''; ; ) {
      const count = io.sync ? fs.readSync(fd, buffer) : yield* settle(later())
      table += buffer.toString('latin1', 0, count)
      if (count < PAGE / 2) return table
    }
  } finally {
    fs.closeSync(fd)
  }
}

/** makedev(3). */
function device(major: bigint, minor: bigint): bigint {
  return ((major & 0xfffn) << 8n) | (minor & 0xffn) | ((minor & ~0xffn) << 12n)
}
