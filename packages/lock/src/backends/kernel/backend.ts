import { drive, type Io, ioFor, type Steps, tolerate } from '@x/core'
import type { Backend, Grant, LockRequest } from '../../backend.js'
import { MOST_ROUNDS } from '../lockfile/lock-file.js'
import { refuseReaders } from '../mixing.js'
import { Content, HEAD_BYTES } from './content.js'
import { createLockFile } from './create.js'
import { KernelFile, LOCKED } from './file.js'
import { type Driver, KernelGrant } from './grant.js'
import { inspect } from './inspect.js'
import { type Kernel, refuseHiddenLocks, tryLock } from './kernel.js'

const drivers = new WeakMap<Kernel, Driver>()

/** A backend over one kind of kernel lock. `load` is first called when a lock is first used. */
export function kernelBackend(name: string, load: (path: string) => Kernel): Backend {
  let loaded: Driver | undefined
  const driver = (path: string): Driver => {
    if (loaded) return loaded
    const kernel = load(path)
    loaded = drivers.get(kernel) ?? { kernel, content: new Content(name) }
    drivers.set(kernel, loaded)
    return loaded
  }
  return {
    name,
    supports: { files: true, shared: true, sync: true },
    attempt: (request) => drive(attempt(driver(request.key), request)),
    inspect: (address) => drive(inspect(driver(address.key), address)),
  }
}

function* attempt(driver: Driver, request: LockRequest): Steps<Grant | null> {
  const io = ioFor(request.sync, request.local)
  if (!io.local) refuseHiddenLocks(driver.kernel, request.key)
  for (let round = 0; round < MOST_ROUNDS; round++) {
    const file = yield* open(io, request.key, driver.content)
    if (!file) continue
    let outcome: Outcome = 'again'
    try {
      outcome = yield* lock(io, driver, file, request)
    } finally {
      if (typeof outcome === 'string') yield* io.close(file.fd)
    }
    if (outcome !== 'again') return outcome === 'busy' ? null : outcome
  }
  return null
}

function* open(io: Io, path: string, content: Content): Steps<KernelFile | undefined> {
  const found = yield* io.lstatExact(path)
  if (found) return yield* KernelFile.open(io, path, found, content)
  yield* createLockFile(io, path)
  return undefined
}

type Outcome = Grant | 'busy' | 'again'

/** Leaves the file locked only with a grant. */
function* lock(io: Io, driver: Driver, file: KernelFile, request: LockRequest): Steps<Outcome> {
  const { kernel, content } = driver
  const forbidden = file.unwritable && kernel.mustWrite && request.mode === 'exclusive'
  if (forbidden || !tryLock(kernel, file, request.mode)) {
    if ((yield* file.sizeInPlace(io)) === undefined) return 'again'
    // Nobody should wait for a file that would then be refused.
    content.stateOf((yield* tolerate(file.readHead(io, HEAD_BYTES), ...LOCKED)) ?? '', file.path)
    if (forbidden) throw file.unwritable
    return 'busy'
  }
  let grant: KernelGrant | undefined
  try {
    // The lock's last holder may be a program that unlinks the file.
    const size = yield* file.sizeInPlace(io)
    if (size === undefined) return 'again'
    const state = content.stateOf(yield* file.readHead(io, size), file.path)
    // An empty file that we may not write, such as one from `sudo flock`, is locked as it is.
    if (state === undefined && file.unwritable) yield* refuseReaders(io, file.path)
    if (state !== undefined || file.unwritable) {
      grant = new KernelGrant(driver, file, request, io)
      yield* grant.begin(state, size)
      return grant
    }
  } finally {
    if (!grant) kernel.unlock(file)
  }
  yield* file.mark(io, content)
  return 'again'
}
