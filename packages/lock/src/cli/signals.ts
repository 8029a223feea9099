import { constants } from 'node:os'
import { platform } from '@x/core'

export const PASSED_ON: readonly NodeJS.Signals[] = !platform().hasSignals
  ? ['SIGINT', 'SIGBREAK', 'SIGHUP']
  : ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT', 'SIGUSR1', 'SIGUSR2', 'SIGALRM']

/** The status that a shell reports for a death by this signal. */
export function statusFor(signal: NodeJS.Signals): number {
  return 128 + constants.signals[signal]
}

/** What the keeper tells the wrapper. */
export interface KeeperNews {
  /** The command's pid while it runs, and then `null`. */
  running: number | null
  /** The signal that ended it. */
  signal?: NodeJS.Signals | null
}

const TOGETHER_MS = 100

/**
 * Passes on a signal that the wrapper or the keeper got alone. One that both got was sent to their
 * process group, as Ctrl-C is, so the command has it already, and many programs take a second one badly.
 */
export function signalRelay(
  deliver: (signal: NodeJS.Signals) => void,
): (signal: NodeJS.Signals, receiver: 'wrapper' | 'keeper') => void {
  const pending = new Set<{ signal: NodeJS.Signals; receiver: string }>()
  return (signal, receiver) => {
    const twin = [...pending].find((other) => other.signal === signal && other.receiver !== receiver)
    if (twin) return void pending.delete(twin)
    const mine = { signal, receiver }
    pending.add(mine)
    // On a busy machine the timer can fire before a twin that has arrived is read.
    setTimeout(() => setImmediate(() => pending.delete(mine) && deliver(signal)), TOGETHER_MS).unref()
  }
}
