import { type ChildProcess, spawn } from 'node:child_process'
import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { isatty } from 'node:tty'
import { codeOf, platform } from '@x/core'
import type { Handle } from '../acquire/handle.js'
import { withLock } from '../api.js'
import type { Holder } from '../backend.js'
import { describeHolders } from '../errors.js'
import type { Invocation } from './arguments.js'
import { offerHold } from './inherit.js'
import { EXIT, say } from './report.js'
import { type KeeperNews, PASSED_ON, signalRelay, statusFor } from './signals.js'

/** Takes the lock, and runs the command under it. If the wrapper goes first, only the waiting stops. */
export async function keep({ targets, command, options }: Invocation): Promise<number> {
  const waiting = new AbortController()
  /** Only a signal ends the wait for processes that joined the hold. */
  const stopped = new AbortController()
  let child: ChildProcess | undefined
  const relay = signalRelay((signal) => child?.kill(signal))
  const onSignal = (signal: NodeJS.Signals, receiver: 'wrapper' | 'keeper'): void => {
    if (child) relay(signal, receiver)
    else for (const each of [waiting, stopped]) each.abort(signal)
  }
  for (const signal of PASSED_ON) process.on(signal, () => onSignal(signal, 'keeper'))
  process.on('message', (signal: NodeJS.Signals) => onSignal(signal, 'wrapper'))
  process.on('disconnect', () => waiting.abort('SIGHUP'))
  if (!process.connected) waiting.abort('SIGHUP')
  process.channel?.unref()
  tell({ running: null })

  const onWait = (holders: Holder[]): void => {
    say(
      `waiting for ${targets.join(' and ')}${holders.length > 0 ? `, held by ${describeHolders(holders)}` : ''}`,
    )
  }
  const run = async (lock: Handle, variables?: Record<string, string>): Promise<number> => {
    waiting.signal.throwIfAborted()
    const [program = '', ...args] = command
    const token = lock.token === undefined ? {} : { X_LOCK_TOKEN: String(lock.token) }
    try {
      child = spawn(program, args, { stdio: 'inherit', env: { ...process.env, ...token, ...variables } })
    } catch (error) {
      return notStarted(program, error)
    }
    lock.signal.addEventListener('abort', () => child?.kill('SIGTERM'))
    const status = await outcomeOf(child)
    child = undefined
    return status
  }
  try {
    const settings = { ...(await options()), signal: waiting.signal, onWait: isatty(2) ? onWait : undefined }
    const guarded = (held: unknown): Promise<number> => {
      const lock = held as Handle
      return lock.isReentrant
        ? offerHold(lock, { ...settings, signal: stopped.signal }, (variables) => run(lock, variables))
        : run(lock)
    }
    return await withLock(targets, guarded, settings)
  } catch (error) {
    if (![waiting, stopped].some(({ signal }) => signal.aborted && signal.reason === error)) throw error
    tell({ running: null, signal: error as NodeJS.Signals })
    return statusFor(error as NodeJS.Signals)
  }
}

function outcomeOf(child: ChildProcess): Promise<number> {
  tell({ running: child.pid ?? null })
  return new Promise((resolve) => {
    child.on('error', (error) => {
      // A signal that could not be sent is reported here too, and the command runs on.
      if (!child.pid) resolve(notStarted(child.spawnfile, error))
    })
    child.on('exit', (status, signal) => {
      tell({ running: null, signal })
      resolve(signal ? statusFor(signal) : (status ?? EXIT.failed))
    })
  })
}

/** A search that finds nothing may fail with the error of a PATH entry that it could not look into. */
function isMissing(program: string, error: unknown): boolean {
  if (codeOf(error) === 'ENOENT') return true
  const { PATH } = process.env
  if (!platform().hasSignals || PATH === undefined || program.includes('/')) return false
  return !PATH.split(':').some((place) => existsSync(join(place, program)))
}

function notStarted(program: string, error: unknown): number {
  const missing = isMissing(program, error)
  say(`${program}: ${missing ? 'command not found' : `cannot be run (${codeOf(error)})`}`)
  return missing ? EXIT.notFound : EXIT.cannotRun
}

function tell(news: KeeperNews): void {
  if (process.connected) process.send?.(news, () => {})
}
