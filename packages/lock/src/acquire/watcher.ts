import type { FSWatcher } from 'node:fs'
import { clock, codeOf, fs, type Io, type Owner, paths, platform, type Steps } from '@x/core'
import { watchOwner } from '../side/socket.js'

/** The longest that a waiter goes without looking: events can be lost, and none comes from another host. */
const POLL_MS = 40
/** After a second behind one holder a waiter looks half as often, as each look wakes a cold process. */
const IDLE_POLL_MS = 80
const IDLE_AFTER_MS = 1000
/** One far back in the queue looks less often still, or a long queue's polls would starve its holder. */
const POLL_MS_PER_PLACE = 5
const FARTHEST_POLL_MS = 300
const MOST_WATCHED = 32

/** A file that keeps a waiter out: the ticket ahead of its own, a lock file, or a shared holder's entry. */
export interface Blocker {
  path: string
  owner: Owner | undefined
}

/** Decides when a waiter looks again: on an event where it can get them, and otherwise by polling. */
export class Watcher {
  /** Left out where events cannot come: to a sync caller, or from a network disk. */
  readonly #io: Io | undefined
  readonly #side: string | undefined
  readonly #wake: () => void
  readonly #files: FSWatcher[] = []
  #owner: { token: string; stop: () => void } | undefined
  /** 'heard' and 'dying' say what the last event was about: a file, or its owner. */
  #state: 'quiet' | 'heard' | 'dying' = 'quiet'
  #subject: string | undefined
  #since = clock()
  #count = 0

  constructor(io: Io | undefined, side: string | undefined, wake: () => void) {
    this.#io = io?.local && !io.sync ? io : undefined
    this.#side = side
    this.#wake = wake
  }

  /**
   * Turns to these files; `count` says that it is a ticket, and how many there are up to it. True if the
   * awaited event may have come before the watch, so that the caller must look again now.
   */
  *follow(blockers: Blocker[], count = 0): Steps<boolean> {
    const files = blockers.slice(0, MOST_WATCHED).map(({ path }) => path)
    const subject = files.join()
    const isNew = subject !== this.#subject
    if (isNew || count !== this.#count) this.#since = clock()
    this.#subject = subject
    this.#count = count
    const io = this.#io
    const side = this.#side
    if (!io || !side) return false

    const owner = count <= 1 ? blockers[0]?.owner : undefined
    if (this.#owner?.token !== owner?.token) this.#stopWatchingOwner()
    // After an event the path may name another file, which the old watch does not see.
    if (isNew || this.#state === 'heard') return this.#watch(files, side)
    // Most holds end before the first poll, and only a longer one is worth this watch.
    if (owner && !this.#owner && this.#state === 'quiet' && clock() - this.#since >= POLL_MS / 2) {
      const stop = yield* watchOwner(io, side, owner, () => this.#onDeath())
      if (stop) this.#owner = { token: owner.token, stop }
    }
    return false
  }

  /** Whether it is watching, and has had no news. */
  get isQuiet(): boolean {
    return this.#files.length > 0 && this.#state === 'quiet'
  }

  /** Without events, a waiter looks often while the queue moves and it is near the front. */
  get pause(): number {
    const still = clock() - this.#since
    const poll = still > IDLE_AFTER_MS ? IDLE_POLL_MS : POLL_MS
    if (this.isQuiet) return Math.max(poll, Math.min(this.#count * POLL_MS_PER_PLACE, FARTHEST_POLL_MS))
    return Math.min(poll, 0.1 + still / 4 + Math.max(0, this.#count - 1) / 3)
  }

  close(): void {
    this.#stopWatchingFiles()
    this.#stopWatchingOwner()
  }

  #stopWatchingFiles(): void {
    for (const file of this.#files.splice(0)) file.close()
  }

  #stopWatchingOwner(): void {
    this.#owner?.stop()
    this.#owner = undefined
  }

  #watch(files: string[], side: string): boolean {
    this.#stopWatchingFiles()
    this.#state = 'quiet'
    const isTicket = this.#count > 0
    // Where the backend names no file, a release touches the side directory.
    if (files.length === 0 && platform().watchesDirectoryItself) files.push(side)
    try {
      for (const path of files) {
        const file = fs.watch(path, (event, changed) => {
          // A ticket that is only touched, and entries that come and go in the directory, are no news.
          if (isTicket ? event !== 'rename' : path === side && changed !== paths.basename(side)) return
          this.#state = 'heard'
          this.#wake()
        })
        this.#files.push(file.on('error', () => this.#stopWatchingFiles()))
      }
      return !isTicket && files.length > 0
    } catch (error) {
      return codeOf(error) === 'ENOENT'
    }
  }

  /** A dying process closes its files a moment before it can be seen to be dead, so look often from now. */
  #onDeath(): void {
    this.#stopWatchingOwner()
    if (this.#state === 'quiet') this.#state = 'dying'
    this.#since = clock()
    this.#wake()
  }
}
