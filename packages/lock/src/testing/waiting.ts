import { LONGEST_TIMER_MS, timers } from '@x/core'

export const delay = (ms: number): Promise<void> => new Promise((resolve) => timers().setTimeout(resolve, ms))

/** Two turns of the event loop, between which it reads what children have sent. */
export async function readMessages(): Promise<void> {
  for (let turn = 0; turn < 2; turn++) await new Promise((resolve) => timers().setImmediate(resolve))
}

/** Rejects with the error from `late` unless `work` ends in time. */
export function inTime<T>(ms: number, work: Promise<T>, late: () => Error): Promise<T> {
  return new Promise((resolve, reject) => {
    const timer = timers().setTimeout(() => reject(late()), Math.min(ms, LONGEST_TIMER_MS))
    work.finally(() => timers().clearTimeout(timer)).then(resolve, reject)
  })
}

/** Wakes those who wait for something to happen in a trial. */
export class Changes {
  private readonly watchers = new Set<(changed: boolean) => void>()

  notify = (): void => {
    for (const watcher of this.watchers) watcher(true)
  }

  /** Gives false if there was none within `ms`. */
  next(ms?: number): Promise<boolean> {
    return new Promise((resolve) => {
      const watcher = (changed: boolean): void => {
        timers().clearTimeout(timer)
        this.watchers.delete(watcher)
        resolve(changed)
      }
      const timer = ms === undefined ? undefined : timers().setTimeout(() => watcher(false), ms)
      this.watchers.add(watcher)
    })
  }
}
