import { Failure, Status } from './failure.js'

export const HELP = `Usage: atomic-json COMMAND FILE [ARGUMENTS] [OPTIONS]

Reads and changes a JSON file. Concurrent commands lose no update, and the file keeps its formatting.

Commands:
  get FILE [KEY]        Print a value, or the document. A string is printed bare unless --json.
  set FILE KEY VALUE    Set a value, creating the file and objects on the way.
  unset FILE KEY        Remove a value, if it is there.
  merge FILE PATCH      Apply a JSON Merge Patch (RFC 7386), in which null removes a key.
  incr FILE KEY [BY]    Add BY (1 by default) to a number (0 if missing), and print the result.

KEY is a dotted path (env.PORT, list.0) or a JSON Pointer (/editor.fontSize, /list/-).
VALUE is a string unless --json. A VALUE or PATCH of - is read from standard input,
less one final line end, which keeps a secret out of the process list.

Options:
  --json                VALUE is JSON; get prints JSON.
  --timeout MS          How long to wait for the lock (30000 by default; 0 is one attempt).
  -h, --help            Print this text.
  --version             Print the version.
  --                    What follows is not an option.

Exit status: 0 done, 1 no such key, 64 bad usage, 65 bad data, 66 no such file,
74 I/O error, 75 busy (try again), 77 no permission.
`

export interface Arguments {
  words: string[]
  json: boolean
  timeout: number | undefined
  help: boolean
  version: boolean
}

const OPTIONS = {
  json: { type: 'boolean' },
  timeout: { type: 'string' },
  help: { type: 'boolean', short: 'h' },
  version: { type: 'boolean' },
} as const

/** No argument can hold a NUL, so one in front hides a negative number from the option parser. */
const hideNumber = (word: string): string => (/^-\d/.test(word) ? `\0${word}` : word)
const reveal = (word: string): string => word.replace('\0', '')

export function parseArguments(argv: string[]): Arguments {
  const { parseArgs } = process.getBuiltinModule('node:util')
  try {
    const { values, positionals } = parseArgs({
      args: argv.map(hideNumber),
      options: OPTIONS,
      allowPositionals: true,
    })
    const { json = false, help = false, version = false, timeout } = values
    const words = positionals.map(reveal)
    return {
      words,
      json,
      help,
      version,
      timeout: timeout === undefined ? undefined : toTimeout(reveal(timeout)),
    }
  } catch (error) {
    throw new Failure(Status.usage, (error as Error).message)
  }
}

function toTimeout(text: string): number {
  if (/^(\d+|Infinity)$/.test(text)) return Number(text)
  throw new Error(`--timeout must be a number of milliseconds, or Infinity; got "${text}".`)
}
