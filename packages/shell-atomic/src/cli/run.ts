import { resolve } from 'node:path'
import { Guard } from '../node/guard.js'
import { prepare } from '../node/prepare.js'
import { exitOf, feed, launch, statusOf } from '../node/shell.js'
import type { Shell } from '../options.js'
import { type Arguments, excludeOf, hasDefinitions, optional, required } from './arguments.js'

const forwarded = ['SIGHUP', 'SIGINT', 'SIGQUIT', 'SIGTERM'] as const

/**
 * Sets the terminal up if need be, runs the script that `wrap` makes, and resolves to the status that a shell would
 * report. The command has our standard streams and our terminal, and gets the signals that would end us.
 */
export async function run(args: Arguments, wrap: (shell: Shell, dir: string) => string): Promise<number> {
  const dir = resolve(required(args, 'dir'))
  const [env, guard, isInteractive] = [process.env, new Guard(), args.flags.has('interactive')]
  const program = await prepare({
    ...{ dir, env, guard, shell: optional(args, 'shell'), fallback: 'bash' },
    modes: [...(args.flags.has('no-login') ? [] : ['-l']), ...(isInteractive ? ['-i'] : [])],
    timeout: Number(optional(args, 'startup-timeout') ?? (isInteractive ? 10_000 : Infinity)),
    exclude: excludeOf(args),
    definitions: hasDefinitions(args),
    onWarning: (message) => process.stderr.write(`shell-atomic: ${message}\n`),
  }).finally(() => guard.close())
  for (const signal of forwarded) process.on(signal, () => child.kill(signal))
  const child = launch(program, [], { env, stdio: ['inherit', 'inherit', 'inherit'] })
  feed(child, wrap(program.shell, dir))
  return statusOf(await exitOf(child))
}
