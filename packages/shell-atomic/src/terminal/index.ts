import type { Shell, Text } from '../options.js'
import * as opt from '../options.js'
import { quote } from '../quote.js'
import { assign, code, requireShell, script, setArguments, subshell } from '../script.js'
import { type Dialect, dialectOf } from '../shell/dialect.js'
import * as sh from '../shell/shared.js'
import { surveying } from '../snapshot.js'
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

function initScript(d: Dialect, checked: TerminalOptions): string {
  const { dir, exclude = [], definitions, executable = '' } = checked
  const values = {
    __SA_likely: Object.keys(process.env).filter(opt.isName).join(' '),
    __SA_dir: dir,
    __sa_definitions: definitions ? 'on' : '',
    __sa_shell: executable,
    __sa_version: String(codeVersion),
  }
  const setup = [assign(values), setArguments(runFile(d), ...Object.entries(codeFiles(d)).flat())]
  const describing = definitions ? [sh.definitions, d.definitions, sh.redefine, d.redefine] : []
  const making = [sh.host, sh.merge, sh.inherit, sh.own, d.init, sh.install, sh.init]
  return surveying(d, exclude, setup, [sh.step, d.save, ...describing, ...making])
}

/** The words that DIR/run would take for the same call. */
function callWords({ exclude = [], definitions }: TerminalOptions, options: WrapOptions): string[] {
  opt.checkOptions(options, ['cwd', 'env', 'marker'])
  const { cwd, env, marker } = options
  const words = exclude.map((pattern) => `--exclude ${quote(pattern)}`)
  if (definitions) words.push('--definitions')
  if (cwd !== undefined) words.push(`--cwd ${quote(opt.checkPath('cwd', cwd))}`)
  if (marker !== undefined) words.push(`--marker ${quote(opt.checkMarker(marker))}`)
  return [...words, ...opt.checkEnv(env).map(([name, value]) => `--env ${name}=${quote(value)}`), '--']
}

/** Returns the scripts of a terminal: shell state that carries on between commands, concurrent ones too. */
export function terminalScripts(options: TerminalOptions): TerminalScripts {
  opt.checkOptions(options, ['shell', 'dir', 'exclude', 'definitions', 'executable'])
  const { shell, definitions = false, executable } = options
  const d = dialectOf(shell)
  const dir = opt.checkPath('dir', options.dir)
  if (typeof definitions !== 'boolean') throw opt.invalid('definitions', 'true or false', definitions)
  if (executable !== undefined)
    opt.checkMatch('executable', executable, /^\/[^\s\0]+$/, 'an absolute path without spaces')
  const checked = { shell, dir, definitions, exclude: opt.checkExclude(options.exclude), executable }
  const disposing = code(d.basics, sh.report, sh.tools, sh.own, sh.dispose)
  const calling = callCode(d, '\\set --')
  return {
    init: () => initScript(d, checked),
    wrap: (command, call = {}) =>
      script(
        requireShell(d),
        assign({ __SA_dir: dir, __SA_command: opt.checkText('command', command) }),
        `\\set -- ${callWords(checked, call).join(' ')}`,
        calling,
      ),
    dispose: () => subshell('\\set +e', assign({ __SA_dir: dir }), disposing),
  }
}
