import { codeOf, fs } from '@x/core'
import { LockError } from '../errors.js'

/** Exit statuses, from sysexits(3) and the shells. */
export const EXIT = {
  usage: 64,
  unavailable: 69,
  failed: 74,
  busy: 75,
  cannotRun: 126,
  notFound: 127,
} as const

/** Gives the exit status of a success. */
export function print(text: string): number {
  console.log(text)
  return 0
}

/** Opening `process.stderr` could make a pipe that the command shares non-blocking. */
export function say(message: string): void {
  try {
    fs.writeSync(2, `x-lock: ${message}\n`)
  } catch {
    // Nobody is listening, which must not stop the command.
  }
}

/** Prints the error, and gives its exit status. */
export function report(error: unknown): number {
  const code = codeOf(error) ?? ''
  const isUsage = code === 'ERR_INVALID_ARG_VALUE' || code.startsWith('ERR_PARSE_ARGS')
  say(`${error instanceof Error ? error.message : error}${isUsage ? '\nSee x-lock --help.' : ''}`)
  if (isUsage || code === 'ELOCKPERMITS') return EXIT.usage
  if (code === 'ELOCKTIMEOUT') return EXIT.busy
  return error instanceof LockError && code !== 'ELOCKLOST' ? EXIT.unavailable : EXIT.failed
}
