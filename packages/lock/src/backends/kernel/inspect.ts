import { type Io, ioFor, liveness, readText, type Steps, tolerate } from '@x/core'
import type { Holder, LockAddress, LockMode } from '../../backend.js'
import { LONGEST_RECORD, parseRecord } from '../../side/record.js'
import { MOST_ROUNDS } from '../lockfile/lock-file.js'
import { sideHolders } from '../mixing.js'
import { HELD } from './content.js'
import { KernelFile, LOCKED } from './file.js'
import type { Kernel } from './kernel.js'
import { listed } from './lock-table.js'

/** The kernel says whether the lock is held, and how. The record, the notes and /proc only add names. */
export function* inspect(kernel: Kernel, { key, sync, local }: LockAddress): Steps<Holder[]> {
  const io = ioFor(sync, local)
  for (let round = 0; round < MOST_ROUNDS; round++) {
    const found = yield* io.lstatExact(key)
    if (!found) return yield* sideHolders(io, key, 'reader')
    const file = yield* KernelFile.open(io, key, found, kernel)
    if (!file) continue
    try {
      return yield* holdersOf(io, file)
    } finally {
      yield* io.close(file.fd)
    }
  }
  return []
}

function* holdersOf(io: Io, file: KernelFile): Steps<Holder[]> {
  const text = (yield* tolerate(readText(io, file.path, LONGEST_RECORD), ...LOCKED)) ?? ''
  const state = file.kernel.content.stateOf(text, file.path)
  if (!isFree(file, 'shared')) {
    const record = state === HELD ? parseRecord(text.slice(0, text.indexOf('\n') + 1)) : undefined
    if (record && liveness(record.owner, io.local) !== 'dead') return [record.holder]
    const [named] = yield* listed(io, file, 'exclusive')
    if (named || !isFree(file, 'shared')) return [named ?? { mode: 'exclusive' }]
  }
  if (file.mayExclude && isFree(file, 'exclusive')) return []

  const noted = yield* sideHolders(io, file.path, 'note')
  const others = yield* listed(io, file, 'shared')
  for (const { pid } of noted) {
    const same = others.findIndex((other) => other.pid === pid || other.pid === undefined)
    if (same >= 0) others.splice(same, 1)
  }
  const holders = [...noted, ...others]
  if (holders.length > 0 || !file.mayExclude) return holders
  // Nobody can be named, or the one who was in the way was only looking, as we are.
  return isFree(file, 'exclusive') ? [] : [{ mode: 'shared' }]
}

/** No call asks about a lock, so a free one is taken for the moment between two system calls. */
function isFree(file: KernelFile, mode: LockMode): boolean {
  if (!file.tryLock(mode)) return false
  file.kernel.unlock(file)
  return true
}
