import { codeOf, fs, quietly, runSync } from '@x/core'
import { findBackup } from './backup.js'
import { type Flags, HELP, parseArguments, timeoutOf } from './cli/arguments.js'
import { COMMANDS } from './cli/commands.js'
import { badUsage, Status, statusOf } from './cli/failure.js'
import { doubtFormat, formatOf } from './cli/formats.js'
import { type Settings, settingsOf } from './options.js'

/** Runs the `atomic-json` command, and gives its exit status. */
export async function main(argv: string[]): Promise<number> {
  try {
    const output = await run(argv)
    if (output !== undefined) await say(`${output}\n`)
    return Status.ok
  } catch (error) {
    const status = statusOf(error)
    if (status === undefined) throw error
    const hint = status === Status.usage ? '\nSee atomic-json --help.' : ''
    process.stderr.write(`atomic-json: ${(error as Error).message}${hint}\n`)
    return status
  }
}

async function run(argv: string[]): Promise<string | undefined> {
  const { words, flags } = parseArguments(argv)
  if (flags.help) return HELP.trimEnd()
  if (flags.version)
    return JSON.parse(fs.readFileSync(new URL('../package.json', import.meta.url), 'utf8')).version

  const [name = '', file, ...operands] = words
  const command = Object.hasOwn(COMMANDS, name) ? COMMANDS[name] : undefined
  if (!command) {
    const got = name === '' ? '' : `; got "${name}"`
    throw badUsage(`Expected a command: ${Object.keys(COMMANDS).join(', ')}${got}.`)
  }
  const least = command.operands.filter((operand) => !operand.startsWith('[')).length
  if (file === undefined || operands.length < least || operands.length > command.operands.length)
    throw badUsage(`Expected atomic-json ${[name, 'FILE', ...command.operands].join(' ')}.`)
  if (file === '-') throw badUsage('FILE cannot be standard input. For a file of that name, write ./-')
  return command.run(await settingsFor(file, flags), operands, flags).catch((error) => {
    throw flags.format ? error : doubtFormat(error, file)
  })
}

async function settingsFor(file: string, flags: Flags): Promise<Settings> {
  const settings = settingsOf(file, {
    bigint: true,
    format: await formatOf(file, flags),
    strict: flags.strict,
    inPlace: flags['in-place'],
    preserve: flags['no-preserve'] ? false : 'try',
    lock: {
      timeout: flags.timeout === undefined ? undefined : timeoutOf(flags.timeout),
      lockPath: flags['lock-path'],
      name: flags['lock-name'],
      backend:
        flags.backend === undefined
          ? undefined
          : await (await import('@x/lock/load-backend')).loadBackend(flags.backend),
    },
  })
  // Where there is a backup, a missing or blank file is a loss, and is not begun anew.
  settings.backup = flags.backup || runSync(quietly(findBackup(settings.path, true))) !== undefined
  return settings
}

/** A reader that has gone away, as `head` does, is no failure. */
function say(text: string): Promise<void> {
  process.stdout.on('error', () => {})
  return new Promise((resolve, reject) => {
    process.stdout.write(text, (error) => (error && codeOf(error) !== 'EPIPE' ? reject(error) : resolve()))
  })
}
