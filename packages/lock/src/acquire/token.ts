import {
  createFile,
  type Io,
  inside,
  platform,
  quietly,
  READ_PLAINLY,
  type Steps,
  tolerate,
  wallClock,
} from '@x/core'
import { LockSide } from '../side/lock-side.js'

const NAME = /^token\.1\.(\d{1,40})$/

/**
 * Draws the next fencing token of a lock that is held. `<lock>.token` has an empty file named after the last.
 *
 * A holder can lose its lock at any step, so nothing is ever overwritten: it adds its number, checks that it
 * still holds, and only then removes lower ones. Every later holder thus finds this number or a greater one.
 */
export function* drawToken(io: Io, key: string, assertHeld: () => Steps<void>): Steps<bigint> {
  const directory = new LockSide(key, '.token')
  const earlier = ((yield* tolerate(io.readdir(directory.path), 'ENOTDIR')) ?? []).filter((name) =>
    NAME.test(name),
  )
  // Never below the time in microseconds, so that tokens still rise after the directory was deleted.
  let token = BigInt(wallClock()) * 1000n
  for (const name of earlier) {
    const next = BigInt(name.replace(NAME, '$1')) + 1n
    if (next > token) token = next
  }
  yield* directory.add(io, () => createDurably(io, directory.path, `token.1.${token}`))
  yield* directory.hide(io)
  yield* assertHeld()
  for (const name of earlier) yield* quietly(io.unlink(inside(directory.path, name)))
  return token
}

function* createDurably(io: Io, directory: string, name: string): Steps<void> {
  // A holder that has lost the lock may have drawn the same number, which it will never be given.
  yield* tolerate(createFile(io, inside(directory, name)), 'EEXIST')
  if (!platform().syncsDirectories) return
  const fd = yield* io.open(directory, READ_PLAINLY)
  try {
    yield* tolerate(io.fsync(fd), 'EINVAL', 'ENOTSUP', 'ERR_ACCESS_DENIED')
  } finally {
    yield* io.close(fd)
  }
}
