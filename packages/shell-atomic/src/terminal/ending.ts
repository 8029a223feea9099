// How a command's end is noticed: it may return, call `exit`, fail under `set -e`, and have an EXIT trap of its own.
// Each way leads to `__SA_note STATUS` and `__SA_end`. A command that a signal ends saves nothing.
import { scope } from '../basics.js'
import type { Dialect } from '../dialects/index.js'
import { quote } from '../quote.js'
import { lines, sh } from '../sh.js'

/** Takes the status of the command and keeps our code out of its trace and its traps. `$?` is that status again after. */
export function leave(d: Dialect): string {
  const untrap = d.name === 'bash' ? sh` \builtin trap - DEBUG ERR RETURN;` : ''
  return sh`{ \__SA_note "$?"; \set +vx;${untrap} } 2>/dev/null; \__SA_end && \:`
}

/** Saves once, and reports the status. If the user's trap is still to run, it saves in a subshell. */
function end(d: Dialect): string {
  const zsh = d.name === 'zsh'
  return sh`
__SA_note() { __sa_status=$1; }
__SA_end() {
  ${d.scoped}
  ${zsh ? '(( ZSH_SUBSHELL == __sa_main )) || return $__sa_status' : ''}
  if [ -z "$__sa_here" ]; then
    __sa_here=\${PWD-}
    case $__sa_here in /*) [ "$__sa_here" -ef . ] ;; *) false ;; esac ||
      __sa_here=$(${d.builtin} pwd -P 2>/dev/null) || :
    __sa_here=\${__sa_here:-\${PWD-}}
    case $__sa_here in /*) ;; *) __sa_here=$__sa_start ;; esac
    if [ -n "$__sa_trapped" ]; then (__SA_commit); else __SA_commit; fi
  fi
  [ -z "$__sa_marker" ] || __SA_report
  return "$__sa_status"
}`
}

/** A trap's action, as one word, that ends the shell with nothing saved or reported. */
function killed(d: Dialect, status: number): string {
  return `'__sa_here=/ __sa_marker=; ${d.builtin} exit ${status}'`
}

/** Loads the stand-in when it is first called. Without a terminal to load it from, the builtin will do. */
const lazyTrap = sh`
__SA_trap() {
  __SA_trap() { builtin trap "$@"; }
  { [ -O "$__sa_temp" ] && __SA_include traps || :; } 2>/dev/null
  __SA_trap "$@"
}`

const fatalSignals = 'HUP TERM PIPE ALRM USR1 USR2 XCPU XFSZ'

/**
 * With an EXIT trap, bash catches fatal signals and runs it as if the command had ended well. It leaves alone those
 * that are trapped at that moment, except INT. `$$` is not our process if the script itself runs in a subshell.
 */
function armBourne(d: Dialect): string {
  const standIn =
    d.name === 'bash'
      ? sh`[[ -o posix ]] || { trap() { __SA_trap "$@"; }; builtin declare -ft trap __SA_trap; }`
      : 'command alias trap=__SA_trap'
  return sh`
__sa_main=\${BASHPID:-$$} __sa_leave=${quote(leave(d))}
case $__SA_command in *trap*) ${d.name === 'bash' ? '__SA_include traps && ' : ''}__SA_self && __sa_main=$__sa_self ;; esac
${d.builtin} trap : ${fatalSignals}
${d.builtin} trap "$__sa_leave" EXIT
${d.builtin} trap - ${fatalSignals}
${d.name === 'bash' ? '' : sh`[ -z "\${BASH_VERSINFO-}" ] ||`} ${d.builtin} trap ${killed(d, 130)} INT
${standIn}`
}

/**
 * zsh needs no stand-in for `trap`: its exit hook runs after the user's trap, and ZERR covers `set -e`, which skips
 * the hook. The hook is not told of a status that the trap gave to `exit`.
 */
function armZsh(d: Dialect): string {
  return sh`
__SA_hook() { { __SA_note "\${__sa_exited:-$?}"; set +x; } 2>/dev/null; __SA_end || :; }
setopt posixtraps nolocaltraps
__sa_main=$ZSH_SUBSHELL __sa_out=1 __sa_exited=
zshexit_functions+=(__SA_hook)
builtin trap ${quote(leave(d))} EXIT
builtin trap '{ \__SA_note $?; [[ ! -o errexit ]]; } 2>/dev/null || { { \set +x; } 2>/dev/null; \__SA_end || \:; }' ZERR
builtin trap ${killed(d, 129)} HUP
[[ -z $__sa_marker || $__SA_command != *trap* ]] ||
  exit() { __sa_exited=$((\${1:-$?} & 255)); __SA_hook; builtin exit "$__sa_exited"; }
[[ -z $__sa_marker ]] || ! __SA_redirects || exec {__sa_out}>&1`
}

/** Sets the traps, just before the command. */
export function arm(d: Dialect): string {
  return scope(d, d.name === 'zsh' ? armZsh(d) : armBourne(d))
}

/** Defines the functions that the traps and `evaluate` call. */
export function ending(d: Dialect): string {
  const guarded = sh`__SA_guarded() { [ -n "$__sa_marker" ] && __SA_redirects; }`
  return lines(end(d), d.name === 'zsh' ? '' : guarded, d.name === 'bash' ? lazyTrap : '')
}

/** Runs the command at the top level of the shell, then ends the shell with its status. */
export function evaluate(d: Dialect): string {
  const plain = sh`\eval "$__SA_command"`
  // The shell itself keeps the descriptor that these redirections displace, and puts it back before a trap runs.
  const guarded = sh`if \__SA_guarded; then { ${plain}; } 9>&1 >&9 9>&-; else \:; ${plain}; fi`
  return lines(d.name === 'zsh' ? plain : guarded, leave(d), `${d.builtin} exit`)
}
