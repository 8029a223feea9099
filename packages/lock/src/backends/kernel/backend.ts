import {
  type Backend,
  codeOf,
  drive,
  type Grant,
  Io,
  LockError,
  type LockRequest,
  MOST_ROUNDS,
  type Steps,
  tolerate,
} from '../../internal.js'
import { refuseReaders } from '../mixing.js'
import { Content, HEAD_BYTES } from './content.js'
import { createLockFile } from './create.js'
import { KernelFile } from './file.js'
import { type Driver, KernelGrant } from './grant.js'
import { inspect } from './inspect.js'
import type { Kernel } from './kernel.js'
import { Spare } from './spare.js'

const drivers = new Map<string, Driver>()

/** A backend over one kind of kernel lock. `load` is first called when a lock is first used. */
export function kernelBackend(name: string, load: (path: string) => Kernel): Backend {
  const driver = (path: string): Driver => {
    let loaded = drivers.get(name)
    if (!loaded) {
      loaded = { kernel: load(path), content: new Content(name), spare: new Spare() }
      drivers.set(name, loaded)
    }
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
  const io = new Io(request.sync, request.local)
  for (let round = 0; round < MOST_ROUNDS; round++) {
    const file = driver.spare.take(request.key) ?? (yield* open(io, request.key, driver.content))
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
  if (!tryLock(kernel, file, request)) {
    // Nobody should wait for a file that would then be refused. Windows lets nobody read a locked one.
    content.stateOf((yield* tolerate(file.readHead(io, HEAD_BYTES), 'EBUSY')) ?? '', file.path)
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
    if (!grant) kernel.unlock(file.fd)
  }
  yield* file.mark(io, content)
  return 'again'
}

const NO_LOCKS = ['ENOLCK', 'ENOSYS', 'ENOTSUP', 'EOPNOTSUPP', 'EINVAL']

function tryLock(kernel: Kernel, file: KernelFile, { mode }: LockRequest): boolean {
  if (file.unwritable && kernel.mustWrite && mode === 'exclusive') throw file.unwritable
  try {
    return kernel.tryLock(file.fd, mode)
  } catch (cause) {
    const code = codeOf(cause) ?? ''
    // NFS turns flock(2) into a record lock.
    if (code === 'EBADF' && file.unwritable) throw file.unwritable
    if (!NO_LOCKS.includes(code)) throw Object.assign(cause as Error, { path: file.path })
    const message = `The disk of ${file.path} gives no ${kernel.name} locks (${code}). Remove that file, and use lockfile() in every process.`
    throw new LockError('ELOCKBACKEND', file.path, message, { cause })
  }
}
