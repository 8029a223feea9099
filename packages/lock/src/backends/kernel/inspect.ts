import type { BigIntStats } from 'node:fs'
import {
  fs,
  type Holder,
  Io,
  LONGEST_RECORD,
  type LockAddress,
  type LockMode,
  liveness,
  MOST_ROUNDS,
  parseRecord,
  quietly,
  type Steps,
  self,
  settle,
  tolerate,
} from '../../internal.js'
import { HELD } from './content.js'
import { KernelFile } from './file.js'
import type { Driver } from './grant.js'
import { type Kernel, tryLock } from './kernel.js'
import { readNotes } from './notes.js'

/** The kernel says whether the lock is held, and how. The record, the notes and /proc only add names. */
export function* inspect(driver: Driver, { key, sync, local }: LockAddress): Steps<Holder[]> {
  const io = new Io(sync, local)
  for (let round = 0; round < MOST_ROUNDS; round++) {
    const found = yield* io.lstatExact(key)
    if (!found) break
    const file = yield* KernelFile.open(io, key, found, driver.content)
    if (!file) continue
    try {
      return yield* holdersOf(io, driver, file, found)
    } finally {
      yield* io.close(file.fd)
    }
  }
  return []
}

function* holdersOf(io: Io, driver: Driver, file: KernelFile, found: BigIntStats): Steps<Holder[]> {
  const { kernel, content } = driver
  const text = (yield* tolerate(io.readText(file.path, LONGEST_RECORD), 'EBUSY')) ?? ''
  const state = content.stateOf(text, file.path)
  if (!isFree(kernel, file, 'shared')) {
    const record = state === HELD ? parseRecord(text.slice(0, text.indexOf('\n') + 1)) : undefined
    if (record && liveness(record.owner, io.local) !== 'dead') return [record.holder]
    const [named] = yield* listed(io, kernel, found, 'exclusive')
    if (named || !isFree(kernel, file, 'shared')) return [named ?? { mode: 'exclusive' }]
  }
  const canAsk = !(file.unwritable && kernel.mustWrite)
  if (canAsk && isFree(kernel, file, 'exclusive')) return []

  const noted = yield* readNotes(io, file.path)
  const others = yield* listed(io, kernel, found, 'shared')
  for (const { pid } of noted) {
    const same = others.findIndex((other) => other.pid === pid || other.pid === undefined)
    if (same >= 0) others.splice(same, 1)
  }
  const holders = [...noted, ...others]
  if (holders.length > 0 || !canAsk) return holders
  // Nobody can be named, or the one who was in the way was only looking, as we are.
  return isFree(kernel, file, 'exclusive') ? [] : [{ mode: 'shared' }]
}

/** Neither addon can ask about a lock, so a free one is taken for the moment between two system calls. */
function isFree(kernel: Kernel, file: KernelFile, mode: LockMode): boolean {
  if (!tryLock(kernel, file, mode)) return false
  kernel.unlock(file.fd)
  return true
}

const TABLE = '/proc/locks'
const LISTED = /^\d+: (\w+) +\w+ +(READ|WRITE) +(-?\d+) ([0-9a-f]+):([0-9a-f]+):(\d+) /gm

/** The holders that Linux lists. It leaves out other PID namespaces, and has no pid for our record locks. */
function* listed(io: Io, kernel: Kernel, file: BigIntStats, mode: LockMode): Steps<Holder[]> {
  const table = process.platform === 'linux' ? yield* quietly(readLockTable(io)) : undefined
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

/** The kernel takes milliseconds over this file. */
function* readLockTable(io: Io): Steps<string> {
  return io.sync ? fs.readFileSync(TABLE, 'utf8') : yield* settle(fs.promises.readFile(TABLE, 'utf8'))
}

/** makedev(3). */
function device(major: bigint, minor: bigint): bigint {
  return ((major & 0xfffn) << 8n) | (minor & 0xffn) | ((minor & ~0xffn) << 12n)
}
