import { runAsync, Waiter } from '@x/core'
import type { Grant } from '../../backend.js'
import { ignore } from '../patience.js'
import type { Entry } from './entry.js'
import type { StoredEntry } from './script.js'
import { failure } from './server.js'

const LISTEN_TRIES = 3

/** Waits in the server's queue. Whoever frees the lock grants it to the next in line, and announces that. */
export async function wait(entry: Entry, signal: AbortSignal): Promise<Grant> {
  const { server, request, wish } = entry
  let announced: StoredEntry | undefined
  let deafness: unknown
  /** Waking it ends the sleep, or the one that follows the command now under way. */
  let sleeper: Waiter | undefined
  const hear = (news?: Partial<StoredEntry>): void => {
    if (news?.saved) announced = news as StoredEntry
    sleeper?.wake()
  }
  const onOpen = (): void => {
    wish.channel = server.channel
    sleeper?.wake()
  }
  const onFailure = (error: unknown): void => {
    deafness = error
    sleeper?.wake()
  }

  /**
   * Renews the entry, which also clears away those that have expired. It does not wait for the channel before
   * it takes its place, as a later caller could then pass it. If the channel fails, it gives nothing once the
   * server has answered again.
   */
  async function reachFront(listening: Promise<unknown>): Promise<Grant | undefined> {
    deafness = undefined
    listening.then(onOpen, onFailure)
    // A channel that is open already goes with the first command.
    await undefined
    for (;;) {
      signal.throwIfAborted()
      const wasDeaf = deafness !== undefined
      sleeper = new Waiter(false, Infinity, [signal])
      const seen = await entry.send('wait').catch((error) => {
        // Our place outlasts a short outage.
        if (entry.timeLeft <= 0) throw error
      })
      if (seen?.state === 'waiting' && wasDeaf) return undefined
      const pause = Math.min(wish.lease / 4, seen?.patience ?? Infinity) + 1
      if (seen?.state !== 'held' && !signal.aborted) await runAsync(sleeper.sleep(pause))
      // An announcement can be old: about an entry of ours that has expired since, and had another place.
      const latest = seen && seen.place === announced?.place ? announced : seen
      const isGranted = latest?.state === 'held' && (await entry.willLast().catch(ignore))
      if (isGranted && !signal.aborted) return entry.hold(latest)
    }
  }

  server.listeners.set(entry.id, hear)
  try {
    // A connection can drop while it is being opened. A refusal comes every time.
    for (let tries = 0; tries < LISTEN_TRIES; tries++) {
      const grant = await server.announcements.use(request.key, reachFront)
      if (grant) return grant
    }
    throw failure(deafness, request.key)
  } catch (error) {
    const left = entry.send('refuse').catch(ignore)
    if (signal.aborted) await left
    throw error
  } finally {
    server.listeners.delete(entry.id)
  }
}
