import { Buffer } from 'node:buffer'
import manifest from '../package.json' with { type: 'json' }
import { refused } from './basics.js'
import {
  type Arguments,
  commandOf,
  envOf,
  optional,
  parse,
  required,
  shellOf,
  UsageError,
} from './cli/arguments.js'
import { run } from './cli/run.js'
import {
  atomicWriteScript,
  captureScript,
  restoreScript,
  type TerminalScripts,
  terminalScripts,
} from './index.js'
import { checkPath } from './options.js'

const help = `Shell state that neither tears nor loses a concurrent change.

Run a command in a terminal, which is set up from a login shell on first use:
  shell-atomic run --dir DIR [TERMINAL...] [CALL...] [--no-login] -- COMMAND

Print a script:
  shell-atomic write --path FILE --from COMMAND
  shell-atomic capture --path FILE [--exclude PATTERN]...
  shell-atomic restore --path FILE
  shell-atomic init --dir DIR [TERMINAL...]
  shell-atomic wrap --dir DIR [TERMINAL...] [CALL...] -- COMMAND
  shell-atomic dispose --dir DIR

Every action:
  --shell SHELL      bash (the default), zsh, sh, dash or ash, or a path to one
TERMINAL:
  --exclude PATTERN  keep these variables off the disk; * and ? may be used
  --definitions      let functions and aliases that a command defines carry on
CALL:
  --cwd DIR          the directory for this command only
  --env NAME=VALUE   a variable for this command only
  --marker TEXT      print TEXT:STATUS:DIRECTORY:TEXT after the command

One word after -- is shell code; several are a program and its arguments.
Exit status: the command's; 64 for bad usage; 126 if the command could not be run.
Also: --help, --version
`

function terminalOf(args: Arguments, executable?: string): TerminalScripts {
  const { program, shell } = shellOf(args)
  return terminalScripts({
    shell,
    dir: required(args, 'dir'),
    exclude: args.flags.get('exclude'),
    definitions: args.flags.has('definitions'),
    executable: executable ?? (program.startsWith('/') ? program : undefined),
  })
}

function scriptOf(args: Arguments): string {
  const { shell } = shellOf(args)
  switch (args.action) {
    case 'write':
      return atomicWriteScript({ shell, path: required(args, 'path'), from: required(args, 'from') })
    case 'capture':
      return captureScript({ shell, path: required(args, 'path'), exclude: args.flags.get('exclude') })
    case 'restore':
      return restoreScript({ shell, path: required(args, 'path') })
    case 'init':
    case 'dispose':
      return terminalOf(args)[args.action]()
    case 'wrap':
    case 'run': {
      const call = { cwd: optional(args, 'cwd'), env: envOf(args), marker: optional(args, 'marker') }
      return terminalOf(args).wrap(commandOf(args), call)
    }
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
  const args = parse(argv)
  if (args.flags.has('help')) return print(help)
  // Also for run, so that a bad option is refused before anything is set up.
  const script = scriptOf(args)
  if (args.action !== 'run') return print(script)
  const dir = Buffer.from(checkPath('dir', required(args, 'dir'))).toString()
  return run(args, dir, (executable) => terminalOf(args, executable).init())
}

/** Runs the `shell-atomic` command, and resolves to its exit status. */
export async function main(argv: string[]): Promise<number> {
  try {
    return await perform(argv)
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException
    const isUsage = error instanceof UsageError || code === 'ERR_INVALID_ARG_VALUE'
    process.stderr.write(`shell-atomic: ${message}\n${isUsage ? 'See shell-atomic --help.\n' : ''}`)
    return isUsage ? 64 : refused
  }
}
