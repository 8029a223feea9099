import { fs, ioFor, READ_PLAINLY, type Steps } from '@x/core'
import { applyAttributes } from './attributes.js'
import { markCommitted } from './errors.js'
import type { Target } from './target.js'

export const IN_PLACE_ADVICE = 'Or pass "inPlace: true" to overwrite it, though not atomically.'

const PIECE_BYTES = 1024 * 1024

/** Copies a finished, staged file over a target that cannot be replaced. False if the staged file is gone. */
export function* overwrite(target: Target, staged: string, lastLook: () => Steps<void>): Steps<boolean> {
  const { io } = target
  const from = yield* io.open(staged, READ_PLAINLY)
  let to: number | undefined
  try {
    to = yield* io.open(target.path, fs.constants.O_WRONLY | (fs.constants.O_NOFOLLOW ?? 0))
    yield* lastLook()
    // The last moment at which the fence can be heard.
    if (!(yield* io.unlink(staged))) return false
    try {
      const piece = Buffer.allocUnsafe(PIECE_BYTES)
      let size = 0
      for (let count = yield* io.read(from, piece, 0); count > 0; count = yield* io.read(from, piece, size)) {
        yield* io.write(to, piece.subarray(0, count), size)
        size += count
      }
      yield* ioFor(io.sync, false).ftruncate(to, size)
      yield* applyAttributes(target, to, target.path, true)
      if (target.settings.fsync !== false) yield* io.fsync(to)
      return true
    } catch (error) {
      throw markCommitted(error, 'unknown')
    }
  } finally {
    yield* io.close(from)
    if (to !== undefined) yield* io.close(to)
  }
}
