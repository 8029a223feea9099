import type { BigIntStats } from 'node:fs'
import { type Io, ioFor, liveness, readText, type Steps, tolerate } from '@x/core'
import type { Holder, LockAddress, LockMode } from '../../backend.js'
import { LONGEST_RECORD, parseRecord } from '../../side/record.js'
import { MOST_ROUNDS } from '../lockfile/lock-file.js'
import { defaultReaders } from '../mixing.js'
import { HELD } from './content.js'
import { KernelFile, LOCKED } from './file.js'
import type { Driver } from './grant.js'
import { type Kernel, tryLock } from './kernel.js'
import { listed } from './lock-table.js'
import { readNotes } from './notes.js'

/** The kernel says whether the lock is held, and how. The record, the notes and /proc only add names. */
export function* inspect(driver: Driver, { key, sync, local }: LockAddress): Steps<Holder[]> {
  const io = ioFor(sync, local)
  for (let round = 0; round < MOST_ROUNDS; round++) {
    const found = yield* io.lstatExact(key)
    if (!found) return yield* defaultReaders(io, key)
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
  const text = (yield* tolerate(readText(io, file.path, LONGEST_RECORD), ...LOCKED)) ?? ''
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

/** No call asks about a lock, so a free one is taken for the moment between two system calls. */
function isFree(kernel: Kernel, file: KernelFile, mode: LockMode): boolean {
  if (!tryLock(kernel, file, mode)) return false
  kernel.unlock(file)
  return true
}
