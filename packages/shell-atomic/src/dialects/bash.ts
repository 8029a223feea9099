import { quote as quoted } from '../quote.js'
import { sh } from '../sh.js'
import { type Dialect, record } from './dialect.js'

const shoptOptions =
  'cdable_vars dotglob extglob extquote failglob globasciiranges globskipdots globstar inherit_errexit ' +
  'lastpipe nocaseglob nocasematch nullglob patsub_replacement sourcepath xpg_echo'
const setOptions = 'braceexpand noclobber noglob physical pipefail'

/** Spelled out, since a range would follow the locale. */
const letters = '_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ'

/** The added newline forces the `$'...'` form: the other leaves `~` bare in bash 3.2. `${v//a/b}` is quadratic there. */
const quote = sh`
__SA_quote() {
  builtin printf -v __sa_quoted %q "$1"$'\n'
  __sa_quoted=\${__sa_quoted%???}\'
}`

/** Prints the names of the exports. Before version 5, compgen also lists inherited names that are no identifiers. */
export const exportedNames = sh`
\builtin shopt -s extglob
\builtin compgen -e -X "@([0-9]*|*[!0-9${letters}]*)"`

/** Stays a string until it is needed, since every command pays for what bash has to parse. */
const dropOddNames = sh`
__sa_odd="[^0-9${letters}"$'\n]|(^|\n)[0-9]'
[[ ! $__sa_list =~ $__sa_odd ]] || __sa_list=$(${exportedNames})`

/** Sets `array` to the identifiers in `__sa_list`. The parser is slower at that, but needs no help from IFS. */
function split(array: string): string {
  return sh`case \${IFS-} in $' \t\n') ${array}=($__sa_list) ;; *) eval "${array}=($__sa_list)" ;; esac`
}

/**
 * Defines `__SA_names`, which sets `__sa_list` to what compgen prints, if it can. A fork for that would cost more than
 * all the rest of a command, so it goes through a file. Only `fc` both makes and removes one without a fork: it hands
 * a private file to an editor, and deletes it unread when the editor fails. It needs a history, in which some versions
 * crash on fewer than three entries, and it does not quote TMPDIR.
 */
const names = sh`
__SA_names() {
  [[ $- != *i* && ! -o history ]] && local TMPDIR=/dev/shm HISTIGNORE='' HISTSIZE=3 || return 1
  [[ -k $TMPDIR ]] || TMPDIR=/tmp
  builtin trap '' XFSZ
  builtin history -s 1; builtin history -s 2; builtin history -s 3
  builtin fc -e __SA_editor
  builtin history -c
}
__SA_editor() {
  { builtin compgen -e && builtin printf =; } >|"$1" && builtin read -rd = __sa_list <"$1" || __sa_list=
  return 1
}`

/**
 * `__sa_gather` reads the values of all the names in one command. The result is code that sets `__sa_list` to the
 * names, one to a line, and the positional parameters to their values, each after a `=`.
 */
const look = sh`
__SA_look() {
  __sa_list=
  __SA_names 2>/dev/null && [[ $__sa_list ]] || __sa_list=$(\builtin compgen -e)
  if [[ $__sa_list != "\${__sa_raw-:}" ]]; then
    __sa_raw=$__sa_list
    ((BASH_VERSINFO > 4)) || eval ${quoted(dropOddNames)}
    ${split('__sa_array')}
    __sa_names=$__sa_list
    builtin printf -v __sa_gather ' "=$%s"' "\${__sa_array[@]}"
  fi
  eval "builtin printf -v __sa_now ' %q'$__sa_gather"
  __sa_now=__sa_list=\'$'\n'$__sa_names$'\n\';set --'$__sa_now
}
${names}`

/** compgen sorts its names, so one pass over both lists finds every difference. */
const compare = sh`
__SA_compare() {
  __sa_i=0 __sa_list=
  eval "$__sa_was"
  ${split('__sa_olds')}
  for __sa_name in "\${__sa_array[@]}"; do
    until [[ \${__sa_olds[__sa_i++]}$1 == $__sa_name="\${!__sa_name}" ]]; do
      [[ $__sa_list == *$'\n'$__sa_name$'\n'* ]] || { __SA_changed "$__sa_name"; ((__sa_i--)); continue 2; }
      [[ \${__sa_olds[__sa_i - 1]} != "$__sa_name" ]] || { __SA_changed "$__sa_name"; break; }
      __SA_gone "\${__sa_olds[__sa_i - 1]}"
      shift
    done
    shift
  done
  for __sa_name in "\${__sa_olds[@]:__sa_i}"; do __SA_gone "$__sa_name"; done
}`

const list = sh`
\set -f
IFS=$'\n'
__sa_shared=$(\builtin declare -Fx)$'\n'
for __sa_name in $(\builtin compgen -A function); do
  case $__sa_name in (__SA_* | trap) \continue ;; esac
  \builtin printf ${record} function "$__sa_name"
  \builtin declare -f -- "$__sa_name"
  [[ $__sa_shared != *" $__sa_name"$'\n'* ]] || \builtin printf '\\builtin export -f -- %q\n' "$__sa_name"
done
for __sa_name in $(\builtin compgen -a); do
  \builtin printf ${record} alias "$__sa_name"
  \builtin alias -- "$__sa_name"
done`

const options = sh`
for __sa_name in ${shoptOptions}; do
  if \builtin shopt -q "$__sa_name" 2>/dev/null; then __sa_on+=" $__sa_name"; else __sa_off+=" $__sa_name"; fi
done
for __sa_name in ${setOptions}; do
  if [[ -o $__sa_name ]]; then __sa_set+=" -o $__sa_name"; else __sa_set+=" +o $__sa_name"; fi
done
\builtin printf '\\builtin %s\n' "shopt -s expand_aliases$__sa_on" "shopt -u$__sa_off" "set$__sa_set"`

/** An older bash may not parse what a newer one prints. Functions need extglob to be on while they are parsed. */
const opening = sh`
builtin printf '%s\n' "((BASH_VERSINFO[0] >= \${BASH_VERSINFO[0]})) || {
\\builtin echo \"shell-atomic: bash \$BASH_VERSION cannot restore a snapshot of bash \${BASH_VERSINFO[0]}; capture it again\" >&2
\\return 126
}" '\builtin shopt -s extglob' '\builtin shopt -u expand_aliases'`

export const bash: Dialect = {
  name: 'bash',
  builtin: '\\builtin',
  exec: '\\exec -c',
  isRunning: sh`[ -n "\${BASH_VERSINFO+x}" ]`,
  scoped: '',
  neutral: sh`\set +aefuvxC; \builtin shopt -u failglob nocasematch nullglob`,
  muteAliases: sh`\builtin shopt -u expand_aliases`,
  bytewise: sh`builtin export LC_ALL=C 2>/dev/null`,
  variables: { quote, look, compare, ifWritable: '', batch: sh`\\builtin export`, unexport: '' },
  definitions: {
    list,
    make: sh`
      alias) builtin printf '\\builtin alias -- %s=%s' "$__sa_quoted" "\${__sa_body#*=}" ;;
      function) builtin printf %s "$__sa_body" ;;`,
    remove: sh`
      alias) builtin printf '\\builtin unalias -- %s\n' "$__sa_quoted" ;;
      function) builtin printf '\\builtin unset -f -- %s\n' "$__sa_quoted" ;;`,
    define: sh`
      builtin shopt -q extglob && set -- "$1" -s || set -- "$1" -u
      builtin shopt -s extglob
      builtin shopt -u expand_aliases
      eval "$1"
      builtin shopt "$2" extglob
      builtin shopt -s expand_aliases`,
  },
  snapshot: { options, opening },
}
