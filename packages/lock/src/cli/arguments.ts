import { parseArgs } from 'node:util'
import { badArgument } from '@x/core'
import type { LockOptions } from '../acquire/options.js'
import type { Backend } from '../backend.js'
import { lockfile } from '../backends/lockfile/backend.js'

export const HELP = `Usage:
  x-lock run TARGET [options] -- COMMAND [ARGUMENT...]
  x-lock status TARGET [--json]
  x-lock break TARGET

run      Holds the lock on TARGET for as long as COMMAND runs, and exits as COMMAND does.
status   Shows who holds the lock.
break    Clears a lock whose holder cannot be shown to be alive.

Options of run:
  --shared          Share the lock with other shared holders.
  --permits N       Share it among at most N holders.
  --timeout MS      Wait this long: 30000 by default, 0 for one attempt, or Infinity.
  --label TEXT      What others are told about this holder; the command's name by default.

Options of all three:
  --backend NAME    lockfile (the default), flock, fcntl, advisory, or postgres (set PGHOST and so on).
  --lock-path PATH  Keep the lock here, not at TARGET.lock.
  -h, --help        Show this text.
  -v, --version     Show the version.

Exit status: 64 bad usage, 69 backend or lock path unusable, 74 lock lost or another failure,
75 lock held, 126 COMMAND cannot run, 127 COMMAND not found.
`

const BACKENDS: Record<string, () => Promise<Backend>> = {
  lockfile: async () => lockfile(),
  flock: async () => (await import('../flock.js')).flock(),
  fcntl: async () => (await import('../fcntl.js')).fcntl(),
  advisory: async () => (await import('../advisory.js')).advisory(),
  postgres: async () => (await import('../postgres.js')).postgres(),
}

const FLAGS = {
  shared: { type: 'boolean' },
  permits: { type: 'string' },
  timeout: { type: 'string' },
  label: { type: 'string' },
  json: { type: 'boolean' },
  backend: { type: 'string' },
  'lock-path': { type: 'string' },
  help: { type: 'boolean', short: 'h' },
  version: { type: 'boolean', short: 'v' },
} as const

const OWN_FLAGS = { run: ['shared', 'permits', 'timeout', 'label'], status: ['json'], break: [] as string[] }

export interface Invocation {
  action: keyof typeof OWN_FLAGS
  target: string
  command: string[]
  json: boolean
  options: () => Promise<LockOptions & { backend: Backend }>
}

export function parseArguments(argv: string[]): Invocation | 'help' | 'version' {
  // Only run has a command. For the others, `--` goes before a TARGET that begins with a dash.
  const [first] = parseArgs({ args: argv, options: FLAGS, strict: false }).positionals
  const dashes = first === 'run' && argv.includes('--') ? argv.indexOf('--') : argv.length
  const command = argv.slice(dashes + 1)
  const { values, positionals } = parseArgs({
    args: argv.slice(0, dashes),
    options: FLAGS,
    allowPositionals: true,
  })
  if (values.help) return 'help'
  if (values.version) return 'version'

  const [action, target, ...extra] = positionals
  if (action !== 'run' && action !== 'status' && action !== 'break') {
    throw badArgument(
      `Expected run, status or break; got ${action === undefined ? 'nothing' : `"${action}"`}`,
    )
  }
  if (!target) throw badArgument(`${action} needs a TARGET`)
  if (action === 'run' && !command[0]) throw badArgument('run needs a command, after --')
  if (extra.length > 0) throw badArgument(`${action} takes one TARGET; got "${extra[0]}" as well`)
  const stray = Object.keys(values).find(
    (flag) => !['backend', 'lock-path', ...OWN_FLAGS[action]].includes(flag),
  )
  if (stray) throw badArgument(`${action} has no option --${stray}`)

  const name = values.backend ?? 'lockfile'
  const load = Object.hasOwn(BACKENDS, name) ? BACKENDS[name] : undefined
  if (!load) throw badArgument(`--backend must be one of ${Object.keys(BACKENDS).join(', ')}; got "${name}"`)
  const options: LockOptions = {
    mode: values.shared ? 'shared' : undefined,
    permits: numberFrom('permits', values.permits, /^0*[1-9]\d*$/, 'a whole number, 1 or more'),
    timeout: numberFrom(
      'timeout',
      values.timeout,
      /^(\d+|Infinity)$/,
      'a number of milliseconds, or Infinity',
    ),
    // Arguments can hold secrets, and anyone can read a label.
    label: values.label ?? command[0]?.split(/[\\/]/).at(-1)?.slice(0, 255),
    lockPath: values['lock-path'],
  }
  return {
    action,
    target,
    command,
    json: values.json ?? false,
    options: async () => ({ ...options, backend: await load() }),
  }
}

function numberFrom(
  flag: string,
  text: string | undefined,
  form: RegExp,
  expected: string,
): number | undefined {
  if (text === undefined) return undefined
  if (!form.test(text)) throw badArgument(`--${flag} must be ${expected}; got "${text}"`)
  return Number(text)
}
