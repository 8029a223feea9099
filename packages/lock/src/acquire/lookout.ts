import type { FSWatcher } from 'node:fs'
import { clock, codeOf, fs, paths } from '@x/core'
import type { Ahead } from './queue.js'

/** The longest that a waiter goes without looking: no event tells of a death, or of another host. */
const POLL_MS = 40
/** After a second behind one holder a waiter looks half as often, as each look wakes a cold process. */
const IDLE_POLL_MS = 80
const IDLE_AFTER_MS = 1000

/** Decides when a waiter looks again: on an event where it can get them, and otherwise by polling. */
export class Lookout {
  private watcher: FSWatcher | undefined
  private subject: string | undefined
  private since = clock()
  private count = 0
  private heard = false

  /** `wake` is left out where events cannot come: to a sync caller, or from a network disk. */
  constructor(
    private readonly directory: string | undefined,
    private readonly wake: (() => void) | undefined,
  ) {}

  /**
   * Turns to the ticket ahead or, with none, to the side directory, which every release touches.
   * True if the awaited event may have come before the watch, so that the caller must look again now.
   */
  turnTo(ahead: Ahead | undefined): boolean {
    const subject = ahead?.ticket.path ?? this.directory
    const count = ahead?.count ?? 0
    if (subject !== this.subject || count !== this.count) this.since = clock()
    this.count = count
    if (subject === this.subject) return false
    this.close()
    this.subject = subject
    this.heard = false
    const { wake } = this
    if (!wake || !subject) return false

    const name = paths.basename(subject)
    try {
      // A ticket that is only touched, and entries that come and go in the directory, are no news.
      this.watcher = fs.watch(subject, (event, changed) => {
        if (ahead ? event !== 'rename' : changed !== name) return
        this.heard = true
        wake()
      })
      this.watcher.on('error', () => this.close())
      return !ahead
    } catch (error) {
      return codeOf(error) === 'ENOENT'
    }
  }

  /** Whether it is watching, and has had no news. */
  get isQuiet(): boolean {
    return this.watcher !== undefined && !this.heard
  }

  /** Without events, a waiter looks often while the queue moves and it is near the front. */
  get pause(): number {
    const still = clock() - this.since
    if (still > IDLE_AFTER_MS) return IDLE_POLL_MS
    return this.watcher ? POLL_MS : Math.min(POLL_MS, 0.1 + still / 4 + Math.max(0, this.count - 1) / 3)
  }

  close(): void {
    this.watcher?.close()
    this.watcher = undefined
  }
}
