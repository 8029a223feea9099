import { fs, type Io, ioFor, kernelLocks, quietly, type Steps, self } from '@x/core'
import type { Holder, LockMode } from '../../backend.js'
import type { KernelFile } from './file.js'

const PAGE = 4096
const LISTED = /^\d+: (\w+) +\w+ +(READ|WRITE) +(-?\d+) ([0-9a-f]+):([0-9a-f]+):(\d+) /gm

/** The holders that Linux lists. It leaves out other PID namespaces, and has no pid for our record locks. */
export function* listed(io: Io, { kernel, identity }: KernelFile, mode: LockMode): Steps<Holder[]> {
  const path = kernelLocks().table
  const table = path ? yield* quietly(readLockTable(ioFor(io.sync, false), path)) : undefined
  const holders: Holder[] = []
  for (const [, kind, access, pid, major, minor, inode] of table?.matchAll(LISTED) ?? []) {
    if ((kind === 'FLOCK') !== (kernel.name === 'flock') || (access === 'READ') !== (mode === 'shared'))
      continue
    if (inode !== String(identity.ino) || device(BigInt(`0x${major}`), BigInt(`0x${minor}`)) !== identity.dev)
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
  try {
    for (let table = ''; ; ) {
      const count = yield* io.readSome(fd, buffer, 0, PAGE, null)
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
