import manifest from '../package.json' with { type: 'json' }
import type { Arguments } from './cli/arguments.js'
import * as arg from './cli/arguments.js'
import { run } from './cli/run.js'
import type { Shell, TerminalScripts } from './index.js'
import { atomicWriteScript, captureScript, restoreScript, terminalScripts } from './index.js'

const help = `Shell state that neither tears nor loses a concurrent change.

Run a command in a terminal, which is set up from a login shell on first use:
  shell-atomic run --dir DIR [TERMINAL...] [CALL...] [FIRST USE...] -- COMMAND

Print a script:
  shell-atomic write --path FILE --from COMMAND
  shell-atomic capture --path FILE [--exclude PATTERN]... [--exclude-secrets]
  shell-atomic restore --path FILE
  shell-atomic init --dir DIR [TERMINAL...]
  shell-atomic wrap --dir DIR [TERMINAL...] [CALL...] -- COMMAND
  shell-atomic dispose --dir DIR

Every action:
  --shell SHELL      bash (the default), zsh, sh, dash or ash, or a path to one
TERMINAL:
  --exclude PATTERN  keep these variables off the disk; * and ? may be used
  --exclude-secrets  the same for the usual names of credentials
  --definitions      let all state carry on: functions, aliases, variables, options
FIRST USE:
  --interactive      read .bashrc or .zshrc too; implies --definitions
  --no-login         do not read the profile
  --startup-timeout MS  how long those files may take; 10000 with --interactive
CALL:
  --cwd DIR          the directory for this command only
  --env NAME=VALUE   a variable for this command only
  --env NAME         the same, from the environment: never in the process list
  --marker TEXT      print TEXT:STATUS:DIRECTORY:TEXT after the command

One word after -- is shell code; several are a program and its arguments.
Exit status: the command's; 64 for bad usage; 126 if the command could not be run.
Also: --help, --version
`

function terminalOf(args: Arguments, stored?: Shell, dir = arg.required(args, 'dir')): TerminalScripts {
  const { program, shell } = arg.shellOf(args)
  const executable = args.action === 'init' && program.startsWith('/') ? program : undefined
  const [exclude, definitions] = [arg.excludeOf(args), arg.hasDefinitions(args)]
  return terminalScripts({ shell: stored ?? shell, dir, executable, exclude, definitions })
}

function wrap(args: Arguments, shell?: Shell, dir?: string): string {
  const call = { cwd: arg.optional(args, 'cwd'), env: arg.envOf(args), marker: arg.optional(args, 'marker') }
  return terminalOf(args, shell, dir).wrap(arg.commandOf(args), call)
}

function scriptOf(args: Arguments): string {
  const { shell } = arg.shellOf(args)
  const path = (): string => arg.required(args, 'path')
  switch (args.action) {
    case 'write':
      return atomicWriteScript({ shell, path: path(), from: arg.required(args, 'from') })
    case 'capture':
      return captureScript({ shell, path: path(), exclude: arg.excludeOf(args) })
    case 'restore':
      return restoreScript({ shell, path: path() })
    case 'init':
    case 'dispose':
      return terminalOf(args)[args.action]()
    case 'wrap':
    case 'run':
      return wrap(args)
  }
}

function print(text: string): Promise<number> {
  return new Promise((done, failed) => {
    process.stdout.once('error', failed)
    process.stdout.write(text, (error) => error || done(0))
  })
}

async function perform(argv: string[]): Promise<number> {
  if (argv[0] === '--version') return print(`${manifest.version}\n`)
  if (argv[0] === '--help' || argv[0] === '-h') return print(help)
  const args = arg.parse(argv)
  if (args.flags.has('help')) return print(help)
  // The title replaces our arguments in the process list, where anyone could read a value.
  if (args.flags.has('env')) process.title = 'shell-atomic'
  // Also for run, so that a bad option is refused before anything is set up.
  const script = scriptOf(args)
  if (args.action !== 'run') return print(script)
  if (!/^\d+$/.test(arg.optional(args, 'startup-timeout') ?? '0'))
    throw new arg.UsageError('--startup-timeout takes a number of milliseconds')
  return run(args, (shell, dir) => wrap(args, shell, dir))
}

/** Runs the `shell-atomic` command, and resolves to its exit status. */
export async function main(argv: string[]): Promise<number> {
  try {
    return await perform(argv)
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException
    const isUsage = error instanceof arg.UsageError || code === 'ERR_INVALID_ARG_VALUE'
    process.stderr.write(`shell-atomic: ${message}\n${isUsage ? 'See shell-atomic --help.\n' : ''}`)
    return isUsage ? 64 : 126
  }
}
