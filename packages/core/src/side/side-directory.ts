import type { Stats } from 'node:fs'
import { codeOf, explain } from '../errors.js'
import { fs, READ_PLAINLY } from '../fs.js'
import { type Io, NOT_PERMITTED } from '../io.js'
import { paths } from '../paths.js'
import { euid } from '../probe.js'
import { quietly, retryOnce, type Steps, tolerate } from '../steps.js'
import { sleep } from '../time.js'

const MOST_TRIES = 100
const MOST_REFUSALS = 8

/**
 * A directory of ours beside a user's file, which exists only while it has entries. Whoever needs it
 * makes it, and whoever leaves tries to remove it, so it can vanish between any two steps.
 *
 * It has its parent's owner, group and mode before it has an entry: all who may write beside it may
 * clear it, whoever made it and however they ended.
 */
export abstract class SideDirectory {
  constructor(readonly path: string) {}

  /** Throws unless what stands at the path is a directory that is safe to use. */
  protected abstract vet(io: Io, found: Stats): Steps<void>

  *exists(io: Io): Steps<boolean> {
    const found = yield* io.lstat(this.path)
    if (found) yield* this.vet(io, found)
    return found !== undefined
  }

  /** The names in it; none if it is not there. */
  *names(io: Io): Steps<string[]> {
    for (let refusals = 1; yield* this.exists(io); refusals++) {
      try {
        return yield* io.readdir(this.path)
      } catch (error) {
        yield* this.outwait(io, error, refusals)
      }
    }
    return []
  }

  /** Runs `create`, which adds an entry, with the directory in place. */
  *add<T>(io: Io, create: () => Steps<T>): Steps<T> {
    for (let tries = 1, refusals = 0; ; tries++) {
      const ready = yield* this.prepare(io)
      try {
        if (ready || tries >= MOST_TRIES) return yield* create()
      } catch (error) {
        // macOS gives EINVAL, and NFS ESTALE, for a directory that has just been removed.
        const vanished = ['ENOENT', 'EINVAL', 'ESTALE'].includes(codeOf(error) ?? '')
        if (!vanished || tries >= MOST_TRIES) yield* this.outwait(io, error, ++refusals)
      }
    }
  }

  /**
   * Throws the error, unless it is a refusal that may pass: another user has not opened the directory up
   * yet, or was killed first and left it empty, or Windows is still deleting it.
   */
  private *outwait(io: Io, error: unknown, refusals: number): Steps<void> {
    yield* this.tidy(io)
    if (codeOf(error) !== 'EACCES' && codeOf(error) !== 'EPERM') throw error
    if (refusals > MOST_REFUSALS) throw explain(error, `Make ${this.path} writable for you, or remove it.`)
    yield* sleep(refusals, io.sync)
  }

  /** Removes the directory if it is empty, and says whether it is gone. */
  *tidy(io: Io): Steps<boolean> {
    const removal = retryOnce(() => tolerate(io.rmdir(this.path), 'ENOTEMPTY', 'EEXIST'))
    return (yield* quietly(removal)) !== undefined
  }

  /** False if it vanished meanwhile. */
  private *prepare(io: Io): Steps<boolean> {
    const parent = yield* io.lstat(paths.dirname(this.path))
    const mode = ((parent?.mode ?? 0) & 0o3777) | 0o700
    let found = yield* io.lstat(this.path)
    if (!found) yield* io.mkdir(this.path, mode)
    try {
      found ??= yield* io.lstat(this.path)
      if (!found || !parent) return false
      yield* this.vet(io, found)
      const me = euid()
      const alike =
        (found.mode & 0o3777) === mode && found.gid === parent.gid && (me !== 0 || found.uid === parent.uid)
      if (!alike && found.uid === me) yield* tolerate(this.liken(io, parent, mode), 'ENOENT')
      return true
    } catch (error) {
      if (!found || found.uid === euid()) yield* this.tidy(io)
      throw error
    }
  }

  private *liken(io: Io, parent: Stats, mode: number): Steps<void> {
    const fd = yield* io.open(this.path, READ_PLAINLY | fs.constants.O_DIRECTORY)
    try {
      // One with entries is either done, or some other directory that was moved here to be given away.
      if ((yield* io.readdir(this.path)).length > 0) return
      yield* tolerate(io.fchown(fd, euid() === 0 ? parent.uid : -1, parent.gid), ...NOT_PERMITTED)
      yield* tolerate(io.fchmod(fd, mode), ...NOT_PERMITTED)
    } finally {
      yield* io.close(fd)
    }
  }
}
