export interface Linked {
  signal: AbortSignal | undefined
  /** Stops listening, so that a long-lived signal keeps nothing of ours alive. */
  unlink(): void
}

/** A signal that aborts with the first of these. (`AbortSignal.any` refuses one of another realm.) */
export function anySignal(candidates: readonly (AbortSignal | undefined)[]): Linked {
  const signals = candidates.filter((signal) => signal !== undefined)
  const aborted = signals.find((signal) => signal.aborted)
  if (aborted || signals.length < 2) return { signal: aborted ?? signals[0], unlink: () => {} }
  const controller = new AbortController()
  const abort = (): void => controller.abort(signals.find((signal) => signal.aborted)?.reason)
  for (const signal of signals) signal.addEventListener('abort', abort)
  const unlink = (): void => {
    for (const signal of signals) signal.removeEventListener('abort', abort)
  }
  return { signal: controller.signal, unlink }
}

/** Rejects as soon as `signal` aborts, and leaves `promise` to itself. */
export function untilAborted<T>(promise: PromiseLike<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason)
    if (signal.aborted) abort()
    signal.addEventListener('abort', abort)
    promise.then(resolve, reject).then(() => signal.removeEventListener('abort', abort))
  })
}
