import { parseArgs } from 'node:util'
import { badArgument } from '@x/core'

export const HELP = `Usage:
  x-release publish DIR [--label TEXT] [--keep N] [--from SOURCE] [-- COMMAND [ARGUMENT...]]
  x-release run DIR [--label TEXT] -- COMMAND [ARGUMENT...]
  x-release list DIR [--json]
  x-release rollback DIR [--to NAME-OR-LABEL]
  x-release prune DIR [--keep N]

publish   Makes a new release under DIR from a copy of SOURCE, from what COMMAND writes into
          $X_RELEASE_DIR, or from both. If that succeeds, switches DIR/current to it.
run       Pins the current release, and runs COMMAND with its path in $X_RELEASE_DIR.
list      Shows the releases, newest first, and who pins each.
rollback  Makes an earlier release current: by default, the one before.
prune     Removes the releases that are neither current, pinned nor among the N kept (0 by default).

  -h, --help      Show this text.
  -v, --version   Show the version.

Exit status: COMMAND's if it fails, 64 bad usage, 66 no such release or SOURCE, 74 another failure,
75 lock held, 126 COMMAND cannot run, 127 COMMAND not found.`

const FLAGS = {
  label: { type: 'string' },
  keep: { type: 'string' },
  from: { type: 'string' },
  to: { type: 'string' },
  json: { type: 'boolean' },
  help: { type: 'boolean', short: 'h' },
  version: { type: 'boolean', short: 'v' },
} as const

const FLAGS_OF = {
  publish: ['label', 'keep', 'from'],
  run: ['label'],
  list: ['json'],
  rollback: ['to'],
  prune: ['keep'],
}

export interface Invocation {
  action: keyof typeof FLAGS_OF
  root: string
  command: string[]
  keep: number | undefined
  label?: string
  from?: string
  to?: string
  json?: boolean
}

export function parseArguments(argv: string[]): Invocation | 'help' | 'version' {
  const dashes = argv.includes('--') ? argv.indexOf('--') : argv.length
  const command = argv.slice(dashes + 1)
  const { values, positionals } = parseArgs({
    args: argv.slice(0, dashes),
    options: FLAGS,
    allowPositionals: true,
  })
  if (values.help) return 'help'
  if (values.version) return 'version'

  const [word = '', root, other] = positionals
  if (!Object.hasOwn(FLAGS_OF, word)) {
    throw badArgument(`Expected ${Object.keys(FLAGS_OF).join(', ')}; got ${word ? `"${word}"` : 'nothing'}`)
  }
  const action = word as Invocation['action']
  if (!root || other !== undefined) throw badArgument(`${action} takes one DIR`)
  const stray = Object.keys(values).find((flag) => !FLAGS_OF[action].includes(flag))
  if (stray) throw badArgument(`${action} has no option --${stray}`)
  if (action === 'publish' || action === 'run') {
    const or = action === 'publish' ? '--from, or ' : ''
    if (!command[0] && !values.from) throw badArgument(`${action} needs ${or}a command after --`)
  } else if (command.length > 0) throw badArgument(`${action} runs no command`)
  if (values.keep !== undefined && !/^\d+$/.test(values.keep)) {
    throw badArgument(`--keep must be a whole number; got "${values.keep}"`)
  }
  return {
    ...values,
    action,
    root,
    command,
    keep: values.keep === undefined ? undefined : Number(values.keep),
  }
}
