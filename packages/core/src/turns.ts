import type { Steps } from './steps.js'

/** Lets async callers in this thread through one at a time for each key, in call order. */
export class Turns<Key> {
  private readonly last = new Map<Key, { next?: () => void }>();

  /** Waits for the turn, and gives the function that passes it on. Calling that again does nothing. */
  *take(key: Key): Steps<() => void> {
    const before = this.last.get(key)
    const mine: { next?: () => void } = {}
    this.last.set(key, mine)
    if (before) {
      yield new Promise<void>((resolve) => {
        before.next = resolve
      })
    }
    return () => {
      if (this.last.get(key) === mine) this.last.delete(key)
      else mine.next?.()
    }
  }
}
