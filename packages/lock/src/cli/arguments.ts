import { parseArgs } from 'node:util'
import { badArgument, runAsync } from '@x/core'
import { type Address, addressesOf } from '../acquire/address.js'
import { type LockOptions, settingsFrom } from '../acquire/options.js'
import type { Backend } from '../backend.js'
import { loadBackend } from '../load-backend.js'

export const HELP = `Usage:
  x-lock run TARGET... [options] -- COMMAND [ARGUMENT...]
  x-lock status TARGET [--json]
  x-lock break TARGET [--force]
  x-lock clean DIR...
  x-lock doctor [DIR] [--json] [--backend NAME]...

run      Holds the lock on every TARGET for as long as COMMAND runs, and exits as COMMAND does.
status   Shows who holds the lock, and who waits for it.
break    Clears a lock whose holder cannot be shown to be alive. With --force, also what
         another backend or program left at the lock's path, unless there is a sign of a holder.
clean    Removes the locks and staged files that dead processes left under DIR.
doctor   Races real processes in DIR, and says whether each backend excludes, recovers and
         loses nothing there.

Options of run:
  --shared          Share the lock with other shared holders.
  --permits N       Share it among at most N holders.
  --timeout MS      Wait this long: 30000 by default, 0 for one attempt, or Infinity.
  --label TEXT      What others are told about this holder; the command's name by default.
  --reentrant       Let what COMMAND runs join this hold, and not wait for it.
  --token           Give COMMAND a fencing token in X_LOCK_TOKEN.

Options of run, status and break:
  --backend NAME    lockfile (the default), flock, fcntl, advisory, postgres (set PGHOST and so on),
                    redis (set REDIS_URL), or the path of a module that exports a backend.
  --lock-path PATH  Keep the lock here, not at TARGET.lock.

  -h, --help        Show this text.
  -v, --version     Show the version.

Exit status: 64 bad usage, 69 backend or lock path unusable, 74 lock lost or another failure,
75 lock held, 126 COMMAND cannot run, 127 COMMAND not found.
`

const FLAGS = {
  shared: { type: 'boolean' },
  permits: { type: 'string' },
  timeout: { type: 'string' },
  label: { type: 'string' },
  reentrant: { type: 'boolean' },
  token: { type: 'boolean' },
  force: { type: 'boolean' },
  json: { type: 'boolean' },
  backend: { type: 'string', multiple: true },
  'lock-path': { type: 'string' },
  help: { type: 'boolean', short: 'h' },
  version: { type: 'boolean', short: 'v' },
} as const

const FLAGS_OF = {
  run: ['backend', 'lock-path', 'shared', 'permits', 'timeout', 'label', 'reentrant', 'token'],
  status: ['backend', 'lock-path', 'json'],
  break: ['backend', 'lock-path', 'force'],
  clean: [] as string[],
  doctor: ['backend', 'json'],
}

const NUMBERS = {
  permits: { form: /^0*[1-9]\d*$/, expected: 'a whole number, 1 or more' },
  timeout: { form: /^(\d+|Infinity)$/, expected: 'a number of milliseconds, or Infinity' },
}

export type Options = LockOptions & { backend: Backend }

export interface Invocation {
  action: keyof typeof FLAGS_OF
  targets: [string, ...string[]]
  command: string[]
  flags: { json?: boolean; force?: boolean; backend?: string[] }
  options: () => Promise<Options>
}

export async function addressOf(target: string, options: Options): Promise<Address> {
  return (await runAsync(addressesOf([target], settingsFrom(options, false, target))))[0] as Address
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

  const [word, given, ...others] = positionals
  if (!word || !Object.hasOwn(FLAGS_OF, word)) {
    throw badArgument(`Expected run, status, break, clean or doctor; got ${word ? `"${word}"` : 'nothing'}`)
  }
  const action = word as keyof typeof FLAGS_OF
  const operand = action === 'clean' || action === 'doctor' ? 'DIR' : 'TARGET'
  const target = action === 'doctor' ? given || '.' : given
  if (!target) throw badArgument(`${action} needs a ${operand}`)
  if (action === 'run' && !command[0]) throw badArgument('run needs a command, after --')
  if (others.length > 0 && action !== 'run' && action !== 'clean')
    throw badArgument(`${action} takes one ${operand}; got "${others[0]}" as well`)
  const stray = Object.keys(values).find((flag) => !FLAGS_OF[action].includes(flag))
  if (stray) throw badArgument(`${action} has no option --${stray}`)

  const options: LockOptions = {
    mode: values.shared ? 'shared' : undefined,
    permits: numberFrom('permits', values.permits),
    timeout: numberFrom('timeout', values.timeout),
    // Arguments can hold secrets, and anyone can read a label.
    label: values.label ?? command[0]?.split(/[\\/]/).at(-1)?.slice(0, 255),
    reentrant: values.reentrant,
    token: values.token,
    lockPath: values['lock-path'],
  }
  return {
    action,
    targets: [target, ...others],
    command,
    flags: values,
    options: async () => ({ ...options, backend: await loadBackend(values.backend?.at(-1) ?? 'lockfile') }),
  }
}

function numberFrom(flag: keyof typeof NUMBERS, text: string | undefined): number | undefined {
  if (text === undefined) return undefined
  const { form, expected } = NUMBERS[flag]
  if (!form.test(text)) throw badArgument(`--${flag} must be ${expected}; got "${text}"`)
  return Number(text)
}
