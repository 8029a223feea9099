import { spawn } from 'node:child_process'
import { constants } from 'node:os'
import { codeOf } from '@x/core'

/** The user's command did not succeed. It has said why, unless there is a message. */
export class CommandFailure extends Error {
  constructor(
    readonly status: number,
    message = '',
  ) {
    super(message)
  }
}

/** Runs a command on a release. We outlast it, so that its pin does. */
export async function runCommand([program = '', ...args]: string[], directory: string): Promise<void> {
  const child = spawn(program, args, { stdio: 'inherit', env: { ...process.env, X_RELEASE_DIR: directory } })
  const forward = (signal: NodeJS.Signals): void => {
    // A terminal has sent Ctrl-C to the command already.
    if (signal !== 'SIGINT' || !process.stdin.isTTY) child.kill(signal)
  }
  const signals = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const
  for (const signal of signals) process.on(signal, forward)
  const failure = await new Promise<CommandFailure | undefined>((resolve) => {
    child.on('error', (error) => {
      resolve(
        new CommandFailure(codeOf(error) === 'ENOENT' ? 127 : 126, `Cannot run ${program}: ${codeOf(error)}`),
      )
    })
    child.on('exit', (status, signal) => {
      resolve(
        status === 0 ? undefined : new CommandFailure(status ?? 128 + constants.signals[signal ?? 'SIGKILL']),
      )
    })
  })
  for (const signal of signals) process.off(signal, forward)
  if (failure) throw failure
}
