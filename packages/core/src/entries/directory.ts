import type { Stats } from 'node:fs'
import { codeOf, explain } from '../errors.js'
import { fs, READ_PLAINLY } from '../fs.js'
import { type Io, NOT_PERMITTED } from '../io.js'
import { inside, paths } from '../paths.js'
import { euid } from '../probe.js'
import { quietly, type Steps, tolerate } from '../steps.js'
import { sleep } from '../time.js'
import { type Entry, parseEntries } from './entry.js'

const MOST_TRIES = 100
const MOST_REFUSALS = 8
const IGNORE = '.gitignore'
const IGNORE_ALL = '*\n'
const ENTRY = /[a-z]\.1\.\d/

/**
 * A directory of ours beside a user's file, which exists only while it has entries. Whoever needs it makes it,
 * and whoever leaves tries to remove it, so it can vanish between any two steps.
 *
 * It has its parent's owner, group and mode before it has an entry: all who may write beside it may clear it,
 * whoever made it and however they ended.
 */
export abstract class EntryDirectory<Kind extends string> {
  abstract readonly path: string

  /** Throws unless what stands at the path is a directory that is safe to use. */
  protected abstract vet(io: Io, found: Stats): Steps<void>

  /** Its entries of these kinds; none if it is not there. */
  *list<Some extends Kind>(io: Io, ...kinds: Some[]): Steps<Entry<Some>[]> {
    for (let refusals = 1; ; refusals++) {
      const found = yield* io.lstat(this.path)
      if (!found) return []
      yield* this.vet(io, found)
      try {
        return parseEntries(this.path, yield* io.readdir(this.path), kinds)
      } catch (error) {
        yield* this.#outwait(io, error, refusals)
      }
    }
  }

  /** Runs `create`, which adds an entry, with the directory in place. */
  *add<T>(io: Io, create: () => Steps<T>): Steps<T> {
    for (let tries = 1, refusals = 0; ; tries++) {
      const parent = yield* io.lstat(paths.dirname(this.path))
      const mode = ((parent?.mode ?? 0) & 0o3777) | 0o700
      let found = yield* io.lstat(this.path)
      if (!found) yield* io.mkdir(this.path, mode)
      const me = euid()
      try {
        found ??= yield* io.lstat(this.path)
        if (found && !(found.uid === me && found.isDirectory())) yield* this.vet(io, found)
        if (found && parent && found.uid === me) {
          const hasOwner = found.gid === parent.gid && (me !== 0 || found.uid === parent.uid)
          if (!hasOwner || (found.mode & 0o3777) !== mode)
            yield* tolerate(this.#liken(io, parent, mode), 'ENOENT')
        }
      } catch (error) {
        if (!found || found.uid === me) yield* this.tidy(io)
        throw error
      }
      try {
        if (found || tries >= MOST_TRIES) return yield* create()
      } catch (error) {
        // macOS gives EINVAL, and NFS ESTALE, for a directory that has just been removed.
        const vanished = ['ENOENT', 'EINVAL', 'ESTALE'].includes(codeOf(error) ?? '')
        if (!vanished || tries >= MOST_TRIES) yield* this.#outwait(io, error, ++refusals)
      }
    }
  }

  /** Makes git and npm pass over the directory, in which the caller has an entry. It never fails. */
  *hide(io: Io): Steps<void> {
    const path = inside(this.path, IGNORE)
    let fd: number | undefined
    try {
      const found = yield* io.lstat(path)
      if (found?.size) return
      // Its writer was killed, or will write to no effect.
      if (found) yield* io.unlink(path)
      fd = yield* io.open(path, 'wx', 0o644)
      yield* io.write(fd, Buffer.from(IGNORE_ALL), 0)
    } catch {}
    if (fd !== undefined) yield* io.close(fd)
  }

  /** Removes the directory if it holds nothing but its `.gitignore`, and says whether it is gone. It never fails. */
  *tidy(io: Io): Steps<boolean> {
    const ignore = inside(this.path, IGNORE)
    for (let tries = 0, isBared = false; tries < 5; tries++) {
      try {
        const directory = yield* io.lstat(this.path)
        if (!directory?.isDirectory()) return !directory
        // Root may have been killed before it had given the directory away.
        const found = yield* directory.uid === euid() ? io.lstat(ignore) : quietly(io.lstat(ignore))
        if (found) {
          if (found.size > IGNORE_ALL.length || ENTRY.test((yield* io.readdir(this.path)).join('/')))
            return false
          isBared = true
          yield* io.unlink(ignore)
        }
        yield* io.rmdir(this.path)
        return true
      } catch (error) {
        if (codeOf(error) !== 'ENOTEMPTY' && codeOf(error) !== 'EEXIST') continue
        if (!isBared || !ENTRY.test((yield* quietly(io.readdir(this.path)))?.join('/') ?? '')) break
        // Someone has come in, who may have seen the file and relies on it.
        yield* this.hide(io)
      }
    }
    return false
  }

  /**
   * Throws the error, unless it is a refusal that may pass: another user has not opened the directory up
   * yet, or was killed first and left it empty, or Windows is still deleting it.
   */
  *#outwait(io: Io, error: unknown, refusals: number): Steps<void> {
    yield* this.tidy(io)
    if (codeOf(error) !== 'EACCES' && codeOf(error) !== 'EPERM') throw error
    if (refusals > MOST_REFUSALS) throw explain(error, `Make ${this.path} writable for you, or remove it.`)
    yield* sleep(refusals, io.sync)
  }

  *#liken(io: Io, parent: Stats, mode: number): Steps<void> {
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
