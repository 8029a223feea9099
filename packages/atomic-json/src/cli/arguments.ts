import { badUsage } from './failure.js'

export const HELP = `Usage: atomic-json COMMAND FILE [ARGUMENTS] [OPTIONS]

Reads and changes a JSON, TOML, YAML or .env file. Concurrent commands lose no update, and the
file keeps its comments and formatting.

Commands:
  get FILE [KEY]        Print a value, or the document. A string is printed bare unless --json.
  set FILE KEY VALUE    Set a value, creating the file and objects on the way.
  unset FILE KEY        Remove a value, if it is there.
  merge FILE PATCH      Apply a JSON Merge Patch (RFC 7386), in which null removes a key.
  incr FILE KEY [BY]    Add BY (1 by default) to a number (0 if missing), and print the result.
  restore FILE          Bring back the last good version from the file's backup.

KEY is a dotted path (env.PORT, list.0) or a JSON Pointer (/editor.fontSize, /list/-).
VALUE is a string unless --json. A VALUE or PATCH of - is read from standard input,
less one final line end, which keeps a secret out of the process list.

Options:
  --json                VALUE is JSON; get prints JSON.
  --format NAME         json, toml, yaml or dotenv. By default the file's name tells, or else json.
  --document N          Which of a YAML file's several documents, from 0.
  --backup              Start a backup, FILE.last-good. One that exists is always kept up.
  --strict              Refuse a file that is read-only, another user's, or linked.
  --in-place            Overwrite a file that is a mount point. That write is not atomic.
  --no-preserve         Do not try to keep ACLs and extended attributes, which starts a cp.
  --backend NAME        The lock's backend: a built-in name, or the path of your own module.
  --lock-path PATH      Where the lock is, if not beside the file.
  --lock-name NAME      The lock's name on a server, which postgres and redis need.
  --timeout MS          How long to wait for the lock (30000 by default; 0 is one attempt).
  -h, --help            Print this text.
  --version             Print the version.
  --                    What follows is not an option.

Exit status: 0 done, 1 no such key, 64 bad usage, 65 bad data, 66 no such file,
74 I/O error, 75 busy (try again), 77 no permission.
`

const OPTIONS = {
  json: { type: 'boolean' },
  format: { type: 'string' },
  document: { type: 'string' },
  backup: { type: 'boolean' },
  strict: { type: 'boolean' },
  'in-place': { type: 'boolean' },
  'no-preserve': { type: 'boolean' },
  backend: { type: 'string' },
  'lock-path': { type: 'string' },
  'lock-name': { type: 'string' },
  timeout: { type: 'string' },
  help: { type: 'boolean', short: 'h' },
  version: { type: 'boolean' },
} as const

export type Flags = {
  [Name in keyof typeof OPTIONS]?: (typeof OPTIONS)[Name]['type'] extends 'string' ? string : boolean
}

/** No argument can hold a NUL, so one in front hides a negative number from the option parser. */
const hideNumber = (word: string): string => (/^-\d/.test(word) ? `\0${word}` : word)
const reveal = (word: string): string => word.replace('\0', '')

export function parseArguments(argv: string[]): { words: string[]; flags: Flags } {
  const { parseArgs } = process.getBuiltinModule('node:util')
  try {
    const { values, positionals } = parseArgs({
      args: argv.map(hideNumber),
      options: OPTIONS,
      allowPositionals: true,
    })
    const flags = Object.entries(values).map(([name, value]) => [
      name,
      typeof value === 'string' ? reveal(value) : value,
    ])
    return { words: positionals.map(reveal), flags: Object.fromEntries(flags) }
  } catch (error) {
    throw badUsage((error as Error).message)
  }
}

export function timeoutOf(text: string): number {
  if (/^(\d+|Infinity)$/.test(text)) return Number(text)
  throw badUsage(`--timeout must be a number of milliseconds, or Infinity; got "${text}".`)
}
