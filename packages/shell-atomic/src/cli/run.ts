import { resolve } from 'node:path'
import { prepare } from '../node/prepare.js'
import { exitOf, launch, statusOf } from '../node/shell.js'
import type { Shell } from '../options.js'
import { type Arguments, excludeOf, hasDefinitions, optional, required } from './arguments.js'

const forwarded = ['SIGHUP', 'SIGINT', 'SIGQUIT', 'SIGTERM'] as const

/**
 * Sets the terminal up if need be, runs the script that `wrap` makes, and resolves to the status that a shell would
 * report. The command has our standard streams and our terminal, and gets the signals that would end us.
 */
export async function run(args: Arguments, wrap: (shell: Shell, dir: string) => string): Promise<number> {
  const dir = resolve(required(args, 'dir'))
  const { env } = process
  const program = await prepare({
    dir,
    env,
    cwd: undefined,
    shell: optional(args, 'shell'),
    fallback: 'bash',
    login: !args.flags.has('no-login'),
    interactive: args.flags.has('interactive'),
    timeout: Number(optional(args, 'startup-timeout') ?? (args.flags.has('interactive') ? 10_000 : Infinity)),
    exclude: excludeOf(args),
    definitions: hasDefinitions(args),
    onWarning: (message) => process.stderr.write(`shell-atomic: ${message}\n`),
  })
  const forward = (signal: NodeJS.Signals): void => void child.kill(signal)
  for (const signal of forwarded) process.on(signal, forward)
  const stdio = ['inherit', 'inherit', 'inherit'] as const
  const child = launch(program, wrap(program.shell, dir), { env, stdio: [...stdio], detached: false })
  try {
    return statusOf(await exitOf(child))
  } finally {
    for (const signal of forwarded) process.off(signal, forward)
  }
}
