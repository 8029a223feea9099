// An append first puts its records in the stage, with the offset at which they will begin. If it is killed
// half-way, the next writer completes it from there. Cutting the half off would be simpler, but a writer that
// was paused before the cut would take later records with it; writing the same bytes late does no harm.
import { fs, type Steps, tolerate } from '@x/core'
import type { Stage, StageEntry } from './stage.js'
import type { Target } from './target.js'
import { readWhole } from './version.js'

/** It is a `fence` with this number, so that every release's transactions stop it. */
const APPEND = 1

export const newAppendEntry = (stage: Stage): StageEntry => stage.newEntry('fence', APPEND)

export const isAppend = (entry: StageEntry): boolean => entry.number === APPEND

export function formatAppend(start: number, records: Uint8Array): Buffer {
  return Buffer.concat([Buffer.from(`x-append 1 ${start} ${records.length}\n`), records])
}

/** Does nothing unless the file ends in a proper part of the entry's records. */
export function* completeAppend({ io, path, stage }: Target, entry: StageEntry): Steps<void> {
  const found = yield* io.lstat(entry.path)
  if (!found?.isFile()) return
  yield* stage.assertTrusted(io, found)
  const stored = yield* tolerate(readWhole({ io, path: entry.path }), 'EACCES')
  const header = /^x-append 1 (\d{1,16}) (\d{1,16})\n/.exec(stored?.toString('latin1', 0, 48) ?? '')
  if (!stored || !header) return
  const [start, records] = [Number(header[1]), stored.subarray(header[0].length)]
  const written = ((yield* io.lstat(path))?.size ?? 0) - start
  if (records.length !== Number(header[2]) || written <= 0 || written >= records.length) return
  const fd = yield* io.open(path, fs.constants.O_RDWR | (fs.constants.O_NOFOLLOW ?? 0))
  try {
    const tail = Buffer.alloc(written)
    yield* io.read(fd, tail, start)
    if (tail.equals(records.subarray(0, written)))
      yield* io.write(fd, records.subarray(written), start + written)
  } finally {
    yield* io.close(fd)
  }
}
