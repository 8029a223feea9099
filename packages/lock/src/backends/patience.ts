import { timers } from '@x/core'

const TICKS = 5

export class Silence extends Error {
  readonly code = 'ETIMEDOUT'
}

/**
 * Rejects with `Silence` unless `answer` comes within `ms`. The time is counted in ticks, so that a
 * blocked event loop, with the answer waiting to be read, is not taken for a silent server.
 */
export function within<T>(ms: number, answer: Promise<T>, what = 'no answer'): Promise<T> {
  return new Promise((resolve, reject) => {
    let ticks = 0
    const timer = timers().setInterval(() => {
      if (++ticks < TICKS) return
      timers().clearInterval(timer)
      reject(new Silence(`${what} within ${ms} ms`))
    }, ms / TICKS)
    timer.unref()
    answer.then(resolve, reject).finally(() => timers().clearInterval(timer))
  })
}

/** Keeps the process alive until `work` ends. Our sockets and timers never do, so that a held lock does not. */
export async function awake<T>(work: Promise<T>): Promise<T> {
  const timer = timers().setInterval(() => {}, 2 ** 30)
  try {
    return await work
  } finally {
    timers().clearInterval(timer)
  }
}

export function ignore(): void {}
