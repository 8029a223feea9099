import type { Stats } from 'node:fs'
import { codeOf, drive, fs, type Io, isPromise, nonce, STICKY, type Steps, systemError } from '@x/core'
import type { Callback, Library, LibraryFs, Unlock } from './library.js'

export interface Timing {
  stale: number
  update: number
}

/** Ours are made sticky, which means nothing for an empty directory, and which proper-lockfile never does. */
export function isMarked(directory: Stats): boolean {
  return (directory.mode & STICKY) !== 0
}

/**
 * One hold of proper-lockfile's lock: an empty directory whose mtime is a heartbeat. The library takes,
 * renews and releases it through calls of ours, which touch and remove no directory but the one we made.
 *
 * - wanted: `made` is unset, and so nothing can be removed.
 * - held: `made` describes it as of the last heartbeat.
 * - over: released, or reported lost.
 */
export class LeasedDirectory {
  private made: Stats | undefined
  private unlock: Unlock | undefined
  private touching: Promise<void> | undefined
  private over = false

  constructor(
    private readonly path: string,
    /** How the library's next calls reach the disk. */
    private io: Io,
    private readonly onLost: (reason: string, cause?: unknown) => void,
  ) {}

  /** False if something stands at the path, or if our directory was removed as we made it. */
  *take(library: Library, timing: Timing): Steps<boolean> {
    const { path } = this
    const onCompromised = (error: Error): void => this.lose(error)
    const options = { ...timing, realpath: false as const, lockfilePath: path, fs: this.calls, onCompromised }
    try {
      // The library files its locks by this name, and a lost hold must not be mistaken for the next.
      this.unlock = yield* called<Unlock>((done) => library.lock(`${path}.${nonce()}`, options, done))
      return true
    } catch (error) {
      if (codeOf(error) === 'ELOCKED' || codeOf(error) === 'ENOENT') return false
      throw error
    } finally {
      this.io = this.io.as(false)
    }
  }

  /** Reports a loss. */
  *verify(io: Io): Steps<void> {
    if (!this.isOurs(yield* io.lstat(this.path))) this.lose()
  }

  *release(io: Io): Steps<void> {
    if (this.touching && !io.sync) yield this.touching
    this.io = io
    try {
      yield* called((done) => this.unlock?.(done))
    } catch (error) {
      // The library has given the lock up, though its directory may still be ours.
      if (codeOf(error) !== 'ERELEASED') throw error
      yield* this.remove()
    } finally {
      this.over = true
    }
  }

  private lose(cause?: Error): void {
    if (!this.over) this.onLost(`${this.path} was removed or taken over, or could not be renewed`, cause)
    this.over = true
  }

  /** Inode numbers are used again at once, so the mode and the heartbeat must agree too. */
  private isOurs(found: Stats | undefined): boolean {
    const { made } = this
    if (!made || found?.ino !== made.ino || found.mode !== made.mode) return false
    return found.mtimeMs === made.mtimeMs || this.touching !== undefined
  }

  private readonly calls: LibraryFs = {
    mkdir: (_, done) => void answer(this.make(), done),
    stat: (_, done) => void answer(this.look(), done),
    rmdir: (_, done) => void answer(this.remove(), done),
    utimes: (_, __, time, done) => {
      this.touching = answer(this.touch(time), (error) => {
        this.touching = undefined
        done(error)
      })
    },
  }

  private *make(): Steps<void> {
    const { io, path } = this
    if (!(yield* io.mkdir(path, STICKY | 0o777))) throw systemError('EEXIST', path, 'is held.')
    this.made = yield* io.lstat(path)
  }

  private *look(): Steps<Stats> {
    const found = yield* this.io.lstat(this.path)
    if (found && !this.over && (!this.made || this.isOurs(found))) return found
    throw systemError('ENOENT', this.path, 'is gone.')
  }

  private *touch(time: Date): Steps<void> {
    const { io, path } = this
    if (io.sync || io.local) fs.lutimesSync(path, time, time)
    else yield fs.promises.lutimes(path, time, time)
    const found = yield* io.lstat(path)
    if (found?.ino === this.made?.ino && found?.mode === this.made?.mode) this.made = found
  }

  private *remove(): Steps<void> {
    if (!this.made) return
    const removed = this.isOurs(yield* this.io.lstat(this.path)) && (yield* this.io.rmdir(this.path))
    if (!removed && this.unlock) this.lose()
  }
}

/** Runs steps for a caller that takes a callback. Gives a promise only if they had to wait. */
function answer<T>(steps: Steps<T>, done: Callback<T>): Promise<void> | undefined {
  let result: T | Promise<T>
  try {
    result = drive(steps)
  } catch (error) {
    return void done(error)
  }
  if (!isPromise(result)) return void done(null, result)
  return (result as Promise<T>).then((value) => done(null, value), done)
}

/** The reverse of `answer`. It waits only if `start` has not called back by the time it returns. */
function* called<T>(start: (done: Callback<T>) => void): Steps<T | undefined> {
  let outcome: { error: unknown; value: T | undefined } | undefined
  let wake: (() => void) | undefined
  start((error, value) => {
    outcome = { error, value }
    wake?.()
  })
  if (!outcome) {
    yield new Promise<void>((resolve) => {
      wake = resolve
    })
  }
  if (outcome?.error) throw outcome.error
  return outcome?.value
}
