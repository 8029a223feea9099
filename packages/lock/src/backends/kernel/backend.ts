import { drive, type Io, ioFor, optionHidingLocks, type Steps, tolerate } from '@x/core'
import type { Backend, Grant, LockRequest } from '../../backend.js'
import { LockError } from '../../errors.js'
import { MOST_ROUNDS } from '../lockfile/lock-file.js'
import { refuseReaders } from '../mixing.js'
import { createLockFile } from './create.js'
import { KernelFile, LOCKED } from './file.js'
import { KernelGrant } from './grant.js'
import { inspect } from './inspect.js'
import type { Kernel } from './kernel.js'

/** A backend over one kind of kernel lock. `load` is first called when a lock is first used. */
export function kernelBackend(name: string, load: (path: string) => Kernel): Backend {
  let loaded: Kernel | undefined
  const kernel = (path: string): Kernel => (loaded ??= load(path))
  return {
    name,
    supports: { files: true, shared: true, sync: true },
    attempt: (request) => drive(attempt(kernel(request.key), request)),
    inspect: (address) => drive(inspect(kernel(address.key), address)),
  }
}

function* attempt(kernel: Kernel, request: LockRequest): Steps<Grant | null> {
  const { key } = request
  const io = ioFor(request.sync, request.local)
  if (!io.local) refuseHiddenLocks(kernel, key)
  for (let round = 0; round < MOST_ROUNDS; round++) {
    const found = yield* io.lstatExact(key)
    if (!found) yield* createLockFile(io, key)
    const file = found && (yield* KernelFile.open(io, key, found, kernel))
    if (!file) continue
    let outcome: Outcome = 'again'
    try {
      outcome = yield* lock(io, file, request)
    } finally {
      if (typeof outcome === 'string') yield* io.close(file.fd)
    }
    if (outcome !== 'again') return outcome === 'busy' ? null : outcome
  }
  return null
}

/** For a real path on a network disk, where a lock can succeed and yet keep no other host out. */
function refuseHiddenLocks({ name }: Kernel, path: string): void {
  const option = optionHidingLocks(path, name === 'flock' ? 'flock' : 'posix')
  if (!option) return
  const message = `The disk of ${path} is mounted with "${option}", so other hosts would not see ${name} locks. Mount it without that option, or use lockfile() in every process.`
  throw new LockError('ELOCKBACKEND', path, message)
}

type Outcome = Grant | 'busy' | 'again'

/** Leaves the file locked only with a grant. */
function* lock(io: Io, file: KernelFile, request: LockRequest): Steps<Outcome> {
  const forbidden = request.mode === 'exclusive' && !file.mayExclude
  if (forbidden || !file.tryLock(request.mode)) {
    if ((yield* file.sizeInPlace(io)) === undefined) return 'again'
    // Nobody should wait for a file that would then be refused.
    yield* tolerate(file.readState(io), ...LOCKED)
    if (forbidden) throw file.unwritable
    return 'busy'
  }
  let grant: KernelGrant | undefined
  try {
    // The lock's last holder may be a program that unlinks the file.
    const size = yield* file.sizeInPlace(io)
    if (size === undefined) return 'again'
    const state = yield* file.readState(io, size)
    // An empty file that we may not write, such as one from `sudo flock`, is locked as it is.
    if (state === undefined && file.unwritable) yield* refuseReaders(io, file.path)
    if (state !== undefined || file.unwritable) {
      grant = new KernelGrant(file, request, io)
      yield* grant.begin(state, size)
      return grant
    }
  } finally {
    if (!grant) file.kernel.unlock(file)
  }
  yield* file.mark(io)
  return 'again'
}
