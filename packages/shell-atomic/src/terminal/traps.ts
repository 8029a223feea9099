import type { Dialect } from '../dialects/index.js'
import { sh } from '../sh.js'

/**
 * bash runs the ERR, DEBUG and RETURN traps by function depth, and `trap` is now a function. A handler must not fire
 * for that function. When it returns, bash brings back an ERR handler that was removed, and older versions also one that
 * was replaced.
 */
const byDepth = sh`
      [Ee][Rr][Rr])
        [ "$__sa_action" != - ] || { __sa_action=:; builtin trap : ERR; }
        ((BASH_VERSINFO[0] > 4)) || { __sa_onerror=$__sa_action; builtin trap 'eval "$__sa_onerror"' ERR; } ;;
      [Rr][Ee][Tt][Uu][Rr][Nn] | [Dd][Ee][Bb][Uu][Gg])
        [ "\${__sa_action:--}" = - ] || builtin trap 'case \${FUNCNAME-} in trap | __SA_*) ;; *) '"$__sa_action
;; esac" "$__sa_name" ;;`

/** `__SA_exit` stands in for `exit` within the user's handler, where it changes the status that was reported. */
function exitHook(d: Dialect): string {
  return sh`
__SA_hook() {
  ${d.name === 'bash' ? sh`exit() { __SA_exit "$@"; }` : sh`\command alias exit=__SA_exit`}
  return "$__sa_status"
}
__SA_exit() {
  __SA_self
  [ "$__sa_self" != "$__sa_main" ] || { __SA_note "$((\${1:-$__sa_status} & 255))"; __SA_end || :; }
  ${d.builtin} exit "$@"
}`
}

/** The file that defines `__SA_trap`, which stands in for `trap` and puts our ending before the main shell's EXIT handler. */
export function trapsFile(d: Dialect): string {
  // bash loads it in the middle of a command, so the user's aliases are held off for that long.
  const mute = sh`\builtin shopt -q expand_aliases && __sa_aliases=-s || __sa_aliases=-u; ${d.muteAliases}`
  return sh`
${d.name === 'bash' ? mute : ''}
__SA_self() { __sa_self=\${BASHPID:-$(${d.exec} /bin/sh -c 'echo "$PPID"')}; }
${exitHook(d)}
__SA_trap() {
  { __sa_flags=$-; set +x; } 2>/dev/null
  ${d.builtin} trap "$@" && __sa_result=0 || __sa_result=$?
  [ "\${1-}" != -- ] || shift
  case $#:\${1-} in 0:* | *:-[lpP]*) set -- - ;; 1:* | *:[0-9] | *:[0-9][0-9]) set -- - "$@" ;; esac
  __sa_action=$1
  shift
  for __sa_name; do
    case $__sa_name in
      0 | [Ee][Xx][Ii][Tt] | SIGEXIT)
        __SA_self
        [ "$__sa_self" = "$__sa_main" ] || continue
        [ "$__sa_action" = - ] && __sa_trapped= || __sa_trapped="; \\__SA_hook && \\:
$__sa_action"
        ${d.builtin} trap "$__sa_leave$__sa_trapped" EXIT ;;
      ${d.name === 'bash' ? byDepth : ''}
    esac
  done
  case $__sa_flags in *x*) set -x ;; esac
  { return "$__sa_result"; } 2>/dev/null
}
${d.name === 'bash' ? 'builtin declare -ft __SA_trap; builtin shopt "$__sa_aliases" expand_aliases' : ''}`
}
