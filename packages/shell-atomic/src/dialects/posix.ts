import { eachName, sh } from '../sh.js'
import { exportedNames } from './bash-exports.js'
import { type Dialect, quoteNamed, record } from './dialect.js'

/** The loop is quadratic in the number of quotes, so the shell itself quotes a long value, as an alias's. */
const quote = sh`
__SA_quote() {
  if [ "\${#1}" -gt 8192 ] && [ -z "\${BASH_VERSINFO-}" ]; then
    __sa_quoted=$(command alias v="$1"; command alias v)
    case $__sa_quoted in v=*) __sa_quoted=\${__sa_quoted#v=}; return 0 ;; esac
  fi
  __sa_rest=$1 __sa_quoted=
  while :; do
    case $__sa_rest in
      *\'*) __sa_quoted=$__sa_quoted\${__sa_rest%%\'*}"'\\''" __sa_rest=\${__sa_rest#*\'} ;;
      *) break ;;
    esac
  done
  __sa_quoted="'$__sa_quoted$__sa_rest'"
}`

/** Where sh is bash, as on macOS, `export -p` may print names and values that do not parse back. */
const look = sh`
__SA_dump() {
  [ -n "\${BASH_VERSINFO-}" ] || { export -p; return 0; }
  eval "__sa_names=($(${exportedNames}))"
  eval 'for __sa_name in "\${__sa_names[@]}"; do
    \builtin printf "export %s=%q\n" "$__sa_name" "=\${!__sa_name}"
  done'
}
__SA_look() { __sa_now=$(__SA_dump); }`

/**
 * sh lists its exports only as `export -p` text, in which a value may hold lines that look like exports. So the
 * shell's own parser splits it, with `export` aliased to a function that takes one `NAME=value`.
 */
const each = sh`
__SA_each() {
  command alias export="$1"
  command eval "$2"
  command unalias export
}`

const compare = sh`
${each}
__SA_before() {
  __sa_name=\${1%%=*}
  __sa_olds=$__sa_olds' \${__sa_was_'"$__sa_name:+$__sa_name}"
  eval "__sa_was_$__sa_name=\$1"
}
__SA_after() {
  __sa_name=\${1%%=*}
  eval "__sa_old=\$__sa_was_$__sa_name __sa_was_$__sa_name="
  case $1 in "$__sa_old") ;; *=*) __SA_changed "$__sa_name" ;; *) __SA_gone "$__sa_name" ;; esac
}
__sa_olds=
__SA_each __SA_before "$__sa_was"
__SA_each __SA_after "$__sa_now"
${eachName('__sa_olds', '__SA_gone "$__sa_name"')}`

const unexport = sh`
if [ "\${#__sa_now}" -ge 32768 ]; then
  ${each}
  __SA_drop() { command unset "\${1%%=*}" 2>/dev/null; }
  __SA_each __SA_drop "$__sa_now"
fi
command export LC_ALL=C 2>/dev/null`

/** Lines only suggest names: `alias NAME` fails for a false one. No sh can print a function. */
const list = sh`
\set -f
IFS='
'
for __sa_name in $(\command alias); do
  __sa_name=\${__sa_name%%=*}
  __sa_name=\${__sa_name#\'}
  case $__sa_name in (trap | *[!]A-Za-z0-9_.,:+%@?![-]*) \continue ;; esac
  { \command alias "$__sa_name" || \command alias -- "$__sa_name"; } >/dev/null 2>&1 || \continue
  \command printf ${record} alias "$__sa_name"
  \command alias -- "$__sa_name" 2>/dev/null
done`

const options = sh`
case $- in (*C*) \command echo 'set -C' ;; esac
case $- in (*f*) \command echo 'set -f' ;; esac
case $(\set +o) in (*'-o pipefail'*) \command printf '%s\n' '\command set -o pipefail' ;; esac`

export const posix: Dialect = {
  name: 'sh',
  builtin: '\\command',
  exec: '\\exec',
  isRunning: sh`case \${ZSH_EVAL_CONTEXT+zsh}\${BASH_VERSINFO+bash:\${SHELLOPTS-}} in ('' | bash:*posix*) ;; (*) \false ;; esac`,
  scoped: '',
  neutral: sh`\set +aefuvxC`,
  muteAliases: sh`\command unalias -a`,
  bytewise: '',
  variables: { quote, quoteNamed, look, compare, ifWritable: '', unexport },
  definitions: {
    list,
    // dash and ash take `--` for a name, complain and go on. bash needs it before a name such as `-`.
    make: sh`alias) command printf '\\command alias -- %s 2>/dev/null || :\n' "\${__sa_body%?}" ;;`,
    remove: sh`alias) command printf '\\command unalias -- %s\n' "$__sa_quoted" ;;`,
    define: 'eval "$1"',
  },
  snapshot: { options, opening: '' },
}
