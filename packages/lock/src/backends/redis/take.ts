import { timers } from '@x/core'
import type { Grant } from '../../backend.js'
import { ignore } from '../patience.js'
import type { Entry } from './entry.js'
import { RedisGrant } from './grant.js'
import type { StoredEntry } from './script.js'
import type { Listener } from './server.js'

const LISTEN_TRIES = 3

export async function attempt(entry: Entry): Promise<Grant | null> {
  try {
    const granted = await entry.send('try')
    if (!granted) return null
    if (await entry.willLast()) return new RedisGrant(entry, granted)
    await entry.send('refuse')
    return null
  } catch (error) {
    // The command may have run, or may yet run when the client connects again.
    entry.send('refuse').catch(ignore)
    throw error
  }
}

/** Waits in the server's queue. Whoever frees the lock grants it to the next in line, and announces that. */
export async function wait(entry: Entry, signal: AbortSignal): Promise<Grant> {
  const waiter = new QueuedWaiter(entry, signal)
  signal.addEventListener('abort', waiter.wake)
  try {
    // A connection can drop while it is being opened. A refusal comes every time.
    for (let tries = 1; ; tries++) {
      const outcome = await entry.server.listen(entry.request.key, entry.id, waiter, waiter.reachFront)
      if (!(outcome instanceof Error)) return new RedisGrant(entry, outcome)
      if (tries === LISTEN_TRIES) throw outcome
    }
  } catch (error) {
    const left = entry.send('refuse').catch(ignore)
    if (signal.aborted) await left
    throw error
  } finally {
    signal.removeEventListener('abort', waiter.wake)
  }
}

class QueuedWaiter implements Listener {
  private announced: StoredEntry | undefined
  private failure: Error | undefined
  private woken = false
  private interrupt = ignore

  constructor(
    private readonly entry: Entry,
    private readonly signal: AbortSignal,
  ) {}

  /** Ends the sleep, or the one that follows the command now under way. */
  readonly wake = (): void => {
    this.woken = true
    this.interrupt()
  }

  onOpen(channel: string): void {
    this.entry.wish.channel = channel
    this.wake()
  }

  onFailure(error: Error): void {
    this.failure = error
    this.wake()
  }

  onGrant(grant: StoredEntry): void {
    if (grant.saved) this.announced = grant
    this.wake()
  }

  /**
   * Renews its entry, which also clears away those that have expired. It does not wait for the channel before
   * it takes its place, as a later caller could then pass it. If the channel fails, it gives that error
   * once the server has answered again.
   */
  readonly reachFront = async (): Promise<StoredEntry | Error> => {
    const { entry, signal } = this
    for (;;) {
      signal.throwIfAborted()
      const { failure } = this
      this.woken = false
      const seen = await entry.send('wait').catch((error) => {
        // Our place outlasts a short outage.
        if (entry.timeLeft <= 0) throw error
      })
      if (seen?.state === 'waiting' && failure) {
        this.failure = undefined
        return failure
      }
      if (seen?.state !== 'held') await this.sleep(Math.min(entry.wish.lease / 4, seen?.patience ?? Infinity))
      // An announcement can be old: about an entry of ours that has expired since, and had another place.
      const latest = seen && seen.place === this.announced?.place ? this.announced : seen
      const isGranted = latest?.state === 'held' && (await entry.willLast().catch(ignore))
      if (isGranted && !signal.aborted) return latest
    }
  }

  private async sleep(ms: number): Promise<void> {
    let timer: NodeJS.Timeout | undefined
    if (!this.woken) {
      await new Promise<void>((resolve) => {
        this.interrupt = resolve
        timer = timers().setTimeout(resolve, ms + 1)
      })
    }
    timers().clearTimeout(timer)
  }
}
