// What every command loads. Parsing is a large part of what a command costs, so the rest is in files of its own,
// which `__SA_include NAME` loads when they are needed.
import { tools } from '../basics.js'
import { listDefinitions } from '../definitions.js'
import { lines, sh } from '../sh.js'
import { ending } from './ending.js'
import { runtimeName, type Settings, stateName } from './layout.js'
import { returnLocale } from './locale.js'
import { readLog } from './log.js'
import { commit } from './save.js'

function open({ definitions }: Settings): string {
  return sh`
__SA_include() { . "$__sa_state/$1"; }
__SA_open() {
  __sa_state=$1 __sa_path=\${PATH-} __sa_definitions=${definitions ? 'on' : "''"} __sa_exclude='' __sa_marker='' __sa_into=''
  __sa_changed='' __sa_gone='' __sa_listing='' __sa_here='' __sa_trapped='' __sa_reported='' __sa_exited=''
  __SA_identity
}`
}

/** zsh's `cd -` ignores OLDPWD, so it has to have been there. */
function enter({ d }: Settings): string {
  return sh`
  ${d.name === 'zsh' ? '[ -z "$__SA_oldpwd" ] || builtin cd -q "$__SA_oldpwd" 2>/dev/null' : ''}
  if [ -n "$__sa_into" ]; then
    __SA_enter
  elif ! ${d.builtin} cd "$__SA_cwd" 2>/dev/null; then
    __SA_include strand
  fi
  __sa_start=$PWD OLDPWD=\${__SA_oldpwd:-$PWD}`
}

/**
 * Our code is parsed, and the directory entered, before the user's functions and aliases exist. A call's own
 * directory and variables are in place before the first look, which is why they are not saved.
 */
function begin(settings: Settings): string {
  return sh`
__SA_begin() {
  __SA_open "$1"
  shift
  [ "$1" = -- ] || { __SA_include options; __SA_options "$@"; }
  __SA_read
  ${enter(settings)}
  [ -z "$__sa_definitions$__SA_defines" ] || __SA_include definitions
  ${settings.d.name === 'sh' ? '__SA_include traps' : ''}
  . "$__sa_state/base" || ${settings.d.builtin} exit
  eval "$__SA_steps" 2>/dev/null
  [ "$1" = -- ] || __SA_env "$@"
  __SA_look
  __sa_was=$__sa_now __sa_listing="\${__sa_definitions:+"$(\__SA_list)"}"
  __SA_arm
  ${returnLocale(settings.d)}
}`
}

/** Only defines functions. `init` adds `__SA_identity`. */
export function runtimeFile(settings: Settings): string {
  const { d } = settings
  return lines(open(settings), readLog(d), d.variables.look, commit(settings), ending(d), begin(settings))
}

/** For a terminal in which definitions carry on. */
export function definitionsFile({ d }: Settings): string {
  return lines(listDefinitions(d), `__SA_define() {\n${d.definitions.define}\n}`)
}

/** For a command that mentions our prefix, and so could make one of our variables readonly: all get another prefix. */
export function renameFile({ d }: Settings): string {
  return sh`
${tools(d)}
__SA_rename() { eval "$(__SA_exec sed "s/__sa_/&$$_/g" "$1")"; }
__SA_rename "$__SA_dir/${stateName}/${runtimeName(d.name)}"
eval "__SA_include() { __SA_rename \"\$__sa_$$_state/\$1\"; }"`
}
