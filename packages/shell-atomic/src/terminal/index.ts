import {
  checkEnv,
  checkExclude,
  checkMarker,
  checkMatch,
  checkOptions,
  checkPath,
  checkText,
  invalid,
  type Shell,
  type Text,
} from '../options.js'
import { quote } from '../quote.js'
import { assign, code, requireShell, script, subshell } from '../script.js'
import report from '../shell/common/report.sh'
import tools from '../shell/common/tools.sh'
import { type Dialect, dialectOf } from '../shell/dialect.js'
import definitionsCode from '../shell/terminal/definitions.sh'
import dispose from '../shell/terminal/dispose.sh'
import init from '../shell/terminal/init.sh'
import install from '../shell/terminal/install.sh'
import own from '../shell/terminal/own.sh'
import redefine from '../shell/terminal/redefine.sh'
import step from '../shell/terminal/step.sh'
import { patterns, surveying } from '../snapshot.js'
import { callCode, codeFiles, codeVersion, runFile } from './files.js'

export interface TerminalOptions {
  /** The shell that will run the scripts. */
  shell: Shell
  /** A private directory for the terminal's state. It is created if it is missing. */
  dir: Text
  /** Variables to keep off the disk: names, or patterns with `*` and `?`. */
  exclude?: readonly string[] | undefined
  /** Whether all of the shell's state carries on, and not only its exports and directory. Default: false. */
  definitions?: boolean | undefined
  /** The shell's absolute path, for `DIR/run`. Default: the bash that runs `init`, the zsh in its PATH, or /bin/sh. */
  executable?: string | undefined
}

export interface WrapOptions {
  /** The directory for this call only. A relative one starts from the terminal's. */
  cwd?: Text | undefined
  /** Variables for this call only. An `undefined` one is passed over. */
  env?: Readonly<Record<string, Text | undefined>> | undefined
  /** A random string, under which the script reports its status and directory to `parseOutput`. */
  marker?: string | undefined
}

export interface TerminalScripts {
  /** A script that makes a terminal from the shell that runs it. One that already stands is kept, and upgraded. */
  init(): string
  /** A script that runs `command` in the terminal, saves what it changed and exits with its status. */
  wrap(command: Text, options?: WrapOptions): string
  /** A script that removes the terminal, and its directory if nothing else is in it. */
  dispose(): string
}

interface Settings {
  dir: Text
  exclude: string[]
  definitions: boolean
  executable: string
}

function initScript(d: Dialect, { dir, exclude, definitions, executable }: Settings): string {
  const values = {
    __SA_dir: dir,
    __sa_exclude: patterns(exclude),
    __sa_definitions: definitions ? 'on' : '',
    __sa_shell: executable,
    __sa_version: String(codeVersion),
  }
  const files = [runFile(d), ...Object.entries(codeFiles(d)).flat()]
  const describing = definitions ? [definitionsCode, d.definitions, redefine, d.redefine] : []
  return surveying(d, values, files, [step, d.save, ...describing, own, d.init, install, init])
}

/** The words that DIR/run would take for the same call. */
function callWords({ exclude, definitions }: Settings, options: WrapOptions): string[] {
  checkOptions(options, ['cwd', 'env', 'marker'])
  const { cwd, env, marker } = options
  const words = exclude.map((pattern) => `--exclude ${quote(pattern)}`)
  if (definitions) words.push('--definitions')
  if (cwd !== undefined) words.push(`--cwd ${quote(checkPath('cwd', cwd))}`)
  if (marker !== undefined) words.push(`--marker ${quote(checkMarker(marker))}`)
  return [...words, ...checkEnv(env).map(([name, value]) => `--env ${name}=${quote(value)}`), '--']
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
  const settings = { dir, definitions, exclude: checkExclude(options.exclude), executable: executable ?? '' }
  const calling = callCode(d, '\\set --')
  return {
    init: () => initScript(d, settings),
    wrap: (command, call = {}) =>
      script(
        requireShell(d),
        assign({ __SA_dir: dir, __SA_command: checkText('command', command) }),
        `\\set -- ${callWords(settings, call).join(' ')}`,
        calling,
      ),
    dispose: () =>
      subshell('\\set +e', assign({ __SA_dir: dir }), code(d.basics, report, tools, own, dispose)),
  }
}
