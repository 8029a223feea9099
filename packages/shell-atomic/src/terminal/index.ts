import { requireShell } from '../basics.js'
import { dialectOf } from '../dialects/index.js'
import {
  checkExclude,
  checkMarker,
  checkMatch,
  checkObject,
  checkOptions,
  checkPath,
  checkText,
  invalid,
  type Shell,
  type Text,
} from '../options.js'
import { quote } from '../quote.js'
import { group } from '../sh.js'
import { runCommand } from './entry.js'
import type { Settings } from './layout.js'
import { disposeScript, initScript } from './lifecycle.js'

export interface TerminalOptions {
  /** The shell that will run the scripts. */
  shell: Shell
  /** A private directory for the terminal's state. It is created if it is missing. */
  dir: Text
  /** Variables to keep off the disk: names, or patterns with `*` and `?`. */
  exclude?: readonly string[]
  /** Whether functions and aliases that a command defines or removes carry on. Default: false. */
  definitions?: boolean
  /** The shell's absolute path, for `DIR/run`. Default: the bash that runs `init`, the zsh in its PATH, or /bin/sh. */
  executable?: string
}

export interface WrapOptions {
  /** The directory for this call only. A relative one starts from the terminal's. */
  cwd?: Text
  /** Variables for this call only. An `undefined` one is passed over. */
  env?: Readonly<Record<string, Text | undefined>>
  /** A random string, under which the script reports its status and directory to `parseOutput`. */
  marker?: string
}

export interface TerminalScripts {
  /** A script that makes a terminal from the shell that runs it. One that already stands is kept. */
  init(): string
  /** A script that runs `command` in the terminal, saves what it changed and exits with its status. */
  wrap(command: Text, options?: WrapOptions): string
  /** A script that removes the terminal, and its directory if nothing else is in it. */
  dispose(): string
}

/** The words that DIR/run would take for the same call. */
function callWords({ exclude, definitions }: Settings, options: WrapOptions): string[] {
  checkOptions(options, ['cwd', 'env', 'marker'])
  const { cwd, env = {}, marker } = options
  checkObject('env', env)
  const words = exclude.map((pattern) => `--exclude ${quote(pattern)}`)
  if (definitions) words.push('--definitions')
  if (cwd !== undefined) words.push(`--cwd ${quote(checkPath('cwd', cwd))}`)
  if (marker !== undefined) words.push(`--marker ${quote(checkMarker(marker))}`)
  for (const [name, value] of Object.entries(env)) {
    if (value === undefined) continue
    checkMatch('env', name, /^[A-Za-z_]\w*$/, 'an object whose keys are variable names')
    words.push(`--env ${name}=${quote(checkText(`env.${name}`, value))}`)
  }
  return words
}

/** Returns the scripts of a terminal: shell state that carries on between commands, concurrent ones too. */
export function terminalScripts(options: TerminalOptions): TerminalScripts {
  checkOptions(options, ['shell', 'dir', 'exclude', 'definitions', 'executable'])
  const { definitions = false, executable } = options
  const d = dialectOf(options.shell)
  const dir = checkPath('dir', options.dir)
  if (typeof definitions !== 'boolean') throw invalid('definitions', 'true or false', definitions)
  if (executable !== undefined)
    checkMatch('executable', executable, /^\/[^\s\0]+$/, 'an absolute path without spaces')
  const settings = { d, definitions, exclude: checkExclude(options.exclude) }
  return {
    init: () => initScript(settings, dir, executable ?? ''),
    wrap: (command, call = {}) =>
      group(
        requireShell(d),
        `__SA_dir=${quote(dir)} __SA_command=${quote(checkText('command', command))}`,
        `\\set -- ${[...callWords(settings, call), '--'].join(' ')}`,
        runCommand(d, '\\set --'),
      ),
    dispose: () => disposeScript(d, dir),
  }
}
