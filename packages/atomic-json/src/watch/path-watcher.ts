// Notices that a file may have changed, through replacement, symlinks and a directory that comes and goes.
import type { FSWatcher } from 'node:fs'
import { fs, locate, paths, quietly, runAsync, type Steps, timers } from '@x/core'

/** Events do not come from network disks, missing directories or swapped links, so a poll stands behind them. */
const POLL_MS = 500

/** Looks at the file. It must not throw. With 'again' it is run at the next poll, changed or not. */
export type Look = () => Steps<'done' | 'again'>

/** Runs `look` soon, and after each change, one run at a time. Keeps the process alive until it is stopped. */
export class PathWatcher {
  readonly #path: string
  readonly #look: Look
  readonly #poll: NodeJS.Timeout
  #events: FSWatcher | undefined
  /** Which directory `#events` watches, and for which name. */
  #watched = ''
  /** The file's identity and times as of the last look, or empty if it must be looked at again. */
  #stamp = ''
  /** 'behind': an event came during a look, so another is due. */
  #state: 'idle' | 'looking' | 'behind' | 'stopped' = 'idle'

  constructor(path: string, look: Look) {
    this.#path = path
    this.#look = look
    this.#poll = timers().setInterval(() => this.#state === 'idle' && runAsync(this.#run()), POLL_MS)
    this.#onEvent()
  }

  readonly stop = (): void => {
    this.#state = 'stopped'
    timers().clearInterval(this.#poll)
    this.#events?.close()
  }

  #onEvent(): void {
    this.#stamp = ''
    if (this.#state === 'looking') this.#state = 'behind'
    else if (this.#state === 'idle') void runAsync(this.#run())
  }

  *#run(): Steps<void> {
    this.#state = 'looking'
    const stamp = (yield* quietly(this.#survey())) ?? ''
    if (stamp === '' || stamp !== this.#stamp) this.#stamp = (yield* this.#look()) === 'done' ? stamp : ''
    this.#endRun()
  }

  #endRun(): void {
    if (this.#state === 'stopped') return
    const isBehind = this.#state === 'behind'
    this.#state = 'idle'
    if (isBehind) this.#onEvent()
  }

  /** Watches the real file's directory, as a watch on the file would end with its first replacement. */
  *#survey(): Steps<string> {
    const { path, io } = yield* locate(this.#path, false)
    const directory = yield* io.lstat(paths.dirname(path))
    const watched = `${directory?.ino} ${directory?.birthtimeMs} ${path}`
    if (watched !== this.#watched && this.#state !== 'stopped') {
      this.#watched = watched
      this.#listen(path)
    }
    const file = yield* io.lstat(path)
    // A missing file has no stamp: one that came before the look and went after it would leave that the same.
    return file ? `${watched} ${file.ino} ${file.size} ${file.mtimeMs} ${file.ctimeMs}` : ''
  }

  #listen(path: string): void {
    this.#events?.close()
    try {
      this.#events = fs.watch(paths.dirname(path), (_, name) => {
        if (name === null || name === paths.basename(path)) this.#onEvent()
      })
      this.#events.on('error', () => {
        this.#watched = ''
      })
    } catch {
      // No directory yet, or no watches left: the poll does the work, and tries this again.
      this.#watched = ''
    }
  }
}
