// `x-race`: `explore` for commands, from a shell.
import { parseArgs } from 'node:util'
import { badArgument, codeOf } from '@x/core'
import manifest from '../package.json' with { type: 'json' }
import { type CommandsReport, exploreCommands } from './testing/commands/explore.js'
import type { CommandsOptions } from './testing/commands/options.js'
import { launch } from './testing/commands/program.js'

const HELP = `Usage: x-race [OPTION...] COMMAND COMMAND...

Runs the commands together, in each order of their file operations that matters, and fails if one order does not
end as a serial run does. Each COMMAND is a line for the shell, and {dir} in it is the directory that it runs in.

  --files DIR          They run in a copy of DIR, and not in an empty directory
  --kill               Also kills each command between any two of its changes
  --env NAME=VALUE     Sets a variable for all of them. May be repeated
  --invariant COMMAND  Judges each order by this command's status, in place of the serial runs
  --replay ORDER       Runs only this order, as a failure gave it
  --max-orders N       Tries up to N orders, however long that takes
  --timeout MS         The longest that one run may take (30000)
  --patience MS        How long a command may be silent before it counts as blocked (1000)
  --json               Prints the result as JSON

Exits with 0 if every order that was tried passed, 1 if one failed, 64 for bad usage, and 69 if it could not tell.`

const [TEXT, SWITCH] = [{ type: 'string' }, { type: 'boolean' }] as const
const FLAGS = {
  files: TEXT,
  kill: SWITCH,
  env: { ...TEXT, multiple: true },
  invariant: TEXT,
  replay: TEXT,
  'max-orders': TEXT,
  timeout: TEXT,
  patience: TEXT,
  json: SWITCH,
  help: { ...SWITCH, short: 'h' },
  version: SWITCH,
} as const

const parse = (args: string[]) => parseArgs({ args, options: FLAGS, allowPositionals: true })

function optionsOf({ values, positionals: commands }: ReturnType<typeof parse>): CommandsOptions {
  const { files, kill, replay, invariant: command } = values
  if (commands.length < (kill || replay ? 1 : 2))
    throw badArgument('Give two commands or more, each in quotes, or one with --kill')
  const [maxOrders, timeout, patience] = (['max-orders', 'timeout', 'patience'] as const).map((flag) => {
    if (/^[1-9]\d*$/.test(values[flag] ?? '1')) return values[flag] ? Number(values[flag]) : undefined
    throw badArgument(`--${flag} must be an integer above 0; got "${values[flag]}"`)
  })
  const pairs = (values.env ?? []).map((pair) => {
    if (/^[^=]+=/.test(pair)) return pair.split(/=(.*)/s)
    throw badArgument(`--env must be NAME=VALUE; got "${pair}"`)
  })
  const env = Object.fromEntries(pairs)
  const invariant =
    command === undefined
      ? undefined
      : ({ dir }: { dir: string }) => launch({ command, env }, dir).result('The invariant')
  return { commands, files, kill, env, invariant, replay, maxOrders, timeout, patience }
}

function summary({ orders, complete, varying }: CommandsReport, { replay }: CommandsOptions): string {
  const extent = complete
    ? 'Every order that matters was tried.'
    : 'Not every order was tried: see --max-orders and --patience.'
  const note =
    varying.length > 0
      ? `\nThese vary between serial runs, and were compared only in part: ${varying.join(', ')}`
      : ''
  return `${replay ? 'That order passed.' : `${orders} orders passed. ${extent}`}${note}`
}

/** The same command line, for this order alone. */
function replayLine(argv: string[], order: string): string {
  const others = argv.filter((word, at) => !/^--replay(=|$)/.test(word) && argv[at - 1] !== '--replay')
  const quote = (word: string): string =>
    /^[\w./=:@-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`
  return ['x-race', '--replay', order, ...others].map(quote).join(' ')
}

function progress(text: string): void {
  if (process.stderr.isTTY) process.stderr.write(`\r\x1b[K${text}`)
}

/** Runs `x-race`, and gives its exit status. */
export async function main(argv: string[]): Promise<number> {
  const print = (status: number, text: string, json: object, write = console.log): number => {
    progress('')
    if (argv.includes('--json')) console.log(JSON.stringify({ ok: status === 0, ...json }, undefined, 2))
    else write(text)
    return status
  }
  // An orderly exit removes the copy.
  process.on('SIGINT', () => process.exit(130)).on('SIGTERM', () => process.exit(143))
  try {
    const parsed = parse(argv)
    if (parsed.values.help) return print(0, HELP, { help: HELP })
    if (parsed.values.version) return print(0, manifest.version, { version: manifest.version })
    const options = optionsOf(parsed)
    progress('Running the commands one after another')
    const report = await exploreCommands(options, (passed) => progress(`${passed} orders passed`))
    return print(0, summary(report, options), report)
  } catch (thrown) {
    const error = thrown as Error & {
      order: string
      timeline: string[]
      cause: Error & { differences?: unknown }
    }
    const [code = '', { message, order, timeline, cause }] = [codeOf(error), error]
    if (code !== 'ERACEORDER') {
      const isUsage = /^ERR_(INVALID_ARG|PARSE_ARGS)/.test(code)
      const text = `x-race: ${message}${isUsage ? '\nSee x-race --help.' : ''}`
      return print(isUsage ? 64 : 69, text, { code, message }, console.error)
    }
    const replay = replayLine(argv, order)
    const text = `${message.slice(0, message.lastIndexOf('\n'))}\nTo run it again:\n  ${replay}`
    return print(1, text, {
      code,
      message: cause.message,
      order,
      timeline,
      differences: cause.differences,
      replay,
    })
  }
}
