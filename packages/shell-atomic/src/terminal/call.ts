import { markerFormat } from '../output.js'
import { lines, sh } from '../sh.js'
import type { Settings } from './layout.js'

const parseOptions = sh`
__SA_options() {
  __sa_reported=
  while [ "$1" != -- ]; do
    case $1 in
      --definitions) __sa_definitions=on; shift; continue ;;
      --cwd) __sa_into=$2; [ -n "$2" ] || __SA_fail '--cwd takes a directory; got an empty word' ;;
      --marker) __sa_marker=$2 ;;
      --exclude)
        case $2 in '' | *[!A-Za-z0-9_*?]*) __SA_fail "--exclude takes a variable name, in which * and ? may stand; got '$2'" ;; esac
        __sa_exclude="$__sa_exclude|$2" ;;
      --env)
        case \${2%%=*} in "$2" | '' | [0-9]* | *[!A-Za-z0-9_]*) __SA_fail '--env takes NAME=VALUE, where NAME is a variable name' ;; esac ;;
    esac
    shift 2
  done
}`

function enter({ d }: Settings): string {
  return sh`
__SA_enter() {
  case $__sa_into in /*) ;; *) __sa_into=\${__SA_cwd%/}/\${__sa_into#./} ;; esac
  ${d.builtin} cd "$__sa_into" 2>/dev/null || __SA_fail "cannot enter $__sa_into, so nothing was run; check the cwd"
}`
}

/** In zsh a failed assignment skips the rest of the function, unless it is in an eval. */
function applyEnv({ d }: Settings): string {
  const assign = d.name === 'zsh' ? sh`eval '\builtin export "\${2?}"'` : sh`${d.builtin} export "\${2?}"`
  return sh`
__SA_env() {
  while [ "$1" != -- ]; do
    case $1 in
      --definitions) shift; continue ;;
      --env) ${assign} || __SA_fail "cannot set \${2%%=*}, so nothing was run" ;;
    esac
    shift 2
  done
}`
}

/**
 * The marker belongs on the script's standard output even if the command moves its own with `exec`. A spare
 * descriptor would keep the host's pipe open in background jobs, so there is one only for such a command.
 */
const redirects = sh`
__SA_redirects() {
  case $__SA_command in *exec'>'* | *'exec '['<>&']* | *'exec '[0-9]'>'*) ;; *) return 1 ;; esac
}`

/** Prints the marker whenever the status is news. */
function report({ d }: Settings): string {
  return sh`
__SA_report() {
  [ "$__sa_status" != "$__sa_reported" ] || return 0
  __sa_reported=$__sa_status
  ${d.builtin} printf ${markerFormat} "$__sa_marker" "$__sa_status" "$__sa_here" "$__sa_marker" ${d.name === 'zsh' ? '>&$__sa_out' : ''} 2>/dev/null || :
}`
}

/** The file that handles the options of DIR/run. A wrapped script passes its own in the same form. */
export function optionsFile(settings: Settings): string {
  return lines(parseOptions, enter(settings), applyEnv(settings), redirects, report(settings))
}
