import { fail, tools } from '../basics.js'
import { emitDefinitions } from '../definitions.js'
import type { Dialect } from '../dialects/index.js'
import { quote } from '../quote.js'
import { lines, sh, subshell } from '../sh.js'
import { survey, surveying } from '../snapshot.js'
import { optionsFile } from './call.js'
import { compactFile } from './compact.js'
import { runFile } from './entry.js'
import {
  requireOwn,
  requireTerminal,
  runtimeName,
  type Settings,
  scaffoldPrefix,
  stateName,
} from './layout.js'
import { quicken } from './quicken.js'
import { beginFile, definitionsFile, renameFile, runtimeFile } from './runtime.js'
import { saveFile, strandFile } from './save.js'
import { composeStep, printCheckpoint } from './step.js'
import { trapsFile } from './traps.js'

// In the init script, $1 is the directory, $2 the shell's executable or nothing, and the rest are pairs of a file's name and text.

const defaultExecutable = { bash: '$BASH', zsh: '$(builtin whence -p zsh)', sh: '/bin/sh' }

/** Only an empty directory has its mode changed: one with entries may be shared on purpose. */
const claimDirectory = sh`
[ -e "$1" ] || [ -L "$1" ] || __SA_run mkdir -p "$1" || __SA_fail "cannot create $1; check the directory above it"
${requireOwn('$1')}
[ -n "$(__SA_exec ls -A "$1")" ] || __SA_run chmod 700 "$1"
case $(__SA_exec ls -ld "$1") in
  drwx--[-S]---*) ;;
  *) __SA_fail "$1 is open to other users and not empty; choose a new directory, or chmod 700 it" ;;
esac
if [ -e "$1/run" ] || [ -L "$1/run" ]; then
  [ "$1/run" -ef "$1/${stateName}/run" ] || __SA_fail "$1/run is not ours; move it or choose another directory"
fi`

/** zsh loads `FILE.zwc` in place of `FILE` if it is of its own version and no older, and is spared the parsing. */
const precompile = sh`
for __sa_file in "$__sa_new/${runtimeName('zsh')}" "$__sa_new/save"; do
  builtin zcompile -UR "$__sa_file" && __SA_run chmod 600 "$__sa_file.zwc" || return
done`

/**
 * Builds a whole terminal aside and renames it into place, which fails if another stands there. The temp directory's
 * random name is its identity: a command that outlives its terminal cannot write to a later one.
 */
function build(d: Dialect): string {
  return sh`
__SA_put() {
  while [ "$#" -gt 0 ]; do
    case $1 in
      run) ${d.builtin} printf '#!%s\n%s\n' "$__sa_shell${d.name === 'zsh' ? ' -f' : ''}" "$2" ;;
      runtime-*) ${d.builtin} printf '%s\n' "$2" "__sa_temp=$__sa_temp __sa_shell=$__sa_quoted" ;;
      *) ${d.builtin} printf '%s\n' "$2" ;;
    esac >"$__sa_new/$1" || return
    shift 2
  done
}
__SA_build() {
  __sa_scaffold=$(__SA_exec mktemp -d "$1/${scaffoldPrefix}XXXXXXXXXX") || return
  __sa_dir=$1 __sa_temp=tmp.\${__sa_scaffold##*.} __sa_new=$__sa_scaffold/${stateName}
  shift 2
  __SA_quote "$__sa_shell"
  __SA_run mkdir "$__sa_new" "$__sa_new/log" "$__sa_new/checkpoints" "$__sa_new/$__sa_temp" &&
    __SA_put "$@" base "$__sa_snapshot" checkpoints/0 "$(${printCheckpoint(d)})" || return
  ${d.name === 'zsh' ? precompile : ''}
  __SA_run chmod 700 "$__sa_new/run" && __SA_run mv "$__sa_new" "$__sa_dir/"
}
if [ ! -e "$1/${stateName}" ]; then
  __sa_shell=\${2:-${defaultExecutable[d.name]}} __sa_scaffold=
  case $__sa_shell in /*[[:space:]]*) false ;; /*) [ -f "$__sa_shell" ] && [ -x "$__sa_shell" ] ;; *) false ;; esac ||
    __SA_fail "cannot start ${d.name} as '$__sa_shell'; give its absolute path, without spaces, as the executable"
  __SA_snapshot ''
  __sa_at=0 __sa_redefined='' __sa_moved=$PWD
  ${composeStep('')}
  __SA_build "$@" 2>/dev/null || [ -e "$1/${stateName}" ] || {
    [ -z "$__sa_scaffold" ] || __SA_run rm -rf "$__sa_scaffold"
    __SA_fail "cannot write a terminal in $1; check its disk"
  }
fi`
}

/** Once a terminal stands, every scaffold is that of a loser or of a killed init. */
function complete(d: Dialect): string {
  return sh`
__SA_run rm -rf "$1"/${scaffoldPrefix}?????????? 2>/dev/null
${requireTerminal(d, '$1')}
__SA_run ln "$1/${stateName}/run" "$1/run" 2>/dev/null || [ "$1/run" -ef "$1/${stateName}/run" ] ||
  __SA_fail "cannot make a hard link in $1; choose a directory on a filesystem that has them"`
}

export function initBody({ d, exclude }: Settings): string {
  return lines(
    survey(d, exclude),
    `${d.builtin} umask 077; ${d.builtin} trap '' XFSZ`,
    claimDirectory,
    build(d),
    complete(d),
  )
}

/** The code that a terminal keeps in its directory, by file name. */
export function codeFiles(settings: Settings): Record<string, string> {
  const { d } = settings
  return {
    [runtimeName(d.name)]: quicken(d, runtimeFile(settings)),
    run: runFile(d),
    options: optionsFile(settings),
    save: quicken(d, saveFile(settings)),
    strand: strandFile(settings),
    compact: compactFile(settings),
    definitions: definitionsFile(settings),
    redefine: emitDefinitions(d),
    rename: renameFile(settings),
    ...(d.name !== 'zsh' && { begin: quicken(d, beginFile(settings)), traps: trapsFile(d) }),
  }
}

export function initScript(settings: Settings, dir: Uint8Array, executable: string): string {
  // Indentation and empty lines take time to parse, and no string in these files starts a line with either.
  const files = Object.entries(codeFiles(settings)).flatMap(([name, code]) => [
    name,
    code.replace(/^\s+/gm, ''),
  ])
  return surveying(settings.d, [dir, executable, ...files], initBody(settings))
}

/** The terminal is renamed aside first, so that no command meets a part of it. Any shell's terminal goes. */
export function disposeScript(d: Dialect, dir: Uint8Array): string {
  return subshell(
    d.neutral,
    `\\set -- ${quote(dir)}`,
    fail(d),
    tools(d),
    requireOwn('$1'),
    sh`
[ ! "$1/run" -ef "$1/${stateName}/run" ] || \__SA_run rm -f "$1/run"
if [ -d "$1/${stateName}" ]; then
  \set -- "$1" "$(\__SA_exec mktemp -d "$1/${scaffoldPrefix}XXXXXXXXXX" 2>/dev/null)"
  [ -n "$2" ] && \__SA_run mv "$1/${stateName}" "$2/" 2>/dev/null || \__SA_run rm -rf "$1/${stateName}"
fi
\__SA_run rm -rf "$1"/${scaffoldPrefix}?????????? 2>/dev/null || \__SA_run rm -rf "$1"/${scaffoldPrefix}?????????? &&
  [ ! -e "$1/${stateName}" ] || \__SA_fail "cannot remove the terminal in $1; check its permissions"
[ "$#" = 1 ] || \__SA_run rmdir "$1" 2>/dev/null || \:`,
  )
}
