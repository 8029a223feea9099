// Landlock, in which coding agents run, can refuse every rename between directories. An entry's file then has to
// be copied to the target's own directory, behind a second entry that others can remove just like the first.
import { evict, type Io, READ_PLAINLY, type Steps, tolerate } from '@x/core'
import type { Content } from './change.js'
import type { StageEntry } from './stage.js'
import { type LastLook, StagedFile } from './staged-file.js'
import { Target } from './target.js'

const PIECE_BYTES = 1024 * 1024

/** The content of a file, piece by piece; none if it has gone. */
export function copyOf(io: Io, path: string): Content {
  return function* (append) {
    const fd = yield* tolerate(io.open(path, READ_PLAINLY), 'ENOENT')
    if (fd === undefined) return
    try {
      const piece = Buffer.allocUnsafe(Math.min((yield* io.fstat(fd)).size + 1, PIECE_BYTES))
      for (let [at, count] = [0, piece.length]; count === piece.length; at += count) {
        count = yield* io.read(fd, piece, at)
        yield* append(piece.subarray(0, count))
      }
    } finally {
      yield* io.close(fd)
    }
  }
}

/** A rival that listed the stage before our second entry was there would not remove that, so it is stopped. */
function* stopRivals({ io, stage }: Target): Steps<void> {
  for (const entry of yield* stage.list(io, 'fence', 'removal')) if (!entry.isMine) yield* evict(io, entry)
}

/** Has the effect of renaming `from` over the target, but leaves it. False if either entry has been deleted. */
export function* publishAcross(
  target: Target,
  from: StageEntry,
  lastLook?: LastLook,
  to = target.path,
): Steps<boolean> {
  const { io, stage, settings } = target
  const { fsync, flag, inPlace, preserve } = settings
  // `from` has the attributes that the file is to have.
  const like = new Target(target, { fsync, flag, inPlace, preserve }, from.path)
  yield* like.examine()
  const copy = new StagedFile(like, stage.newEntry(from.kind === 'write' ? 'write' : 'fence'), true)
  try {
    yield* copy.create()
    if (from.kind !== 'write') yield* stopRivals(target)
    yield* copy.fill(copyOf(io, from.path))
    return (yield* io.lstat(from.path)) !== undefined && (yield* copy.publish(lastLook, to))
  } finally {
    yield* copy.discard()
  }
}
