import { sh } from '../sh.js'
import { compare, look } from './bash-exports.js'
import { type Dialect, record } from './dialect.js'

const shoptOptions =
  'cdable_vars dotglob extglob extquote failglob globasciiranges globskipdots globstar inherit_errexit ' +
  'lastpipe nocaseglob nocasematch nullglob patsub_replacement sourcepath xpg_echo'
const setOptions = 'braceexpand noclobber noglob physical pipefail'

/** The added newline forces the `$'...'` form: the other leaves `~` bare in bash 3.2. `${v//a/b}` is quadratic there. */
function quoted(expansion: string): string {
  return sh`
builtin printf -v __sa_quoted %q "${expansion}"$'\n'
__sa_quoted=\${__sa_quoted%???}\'`
}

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
  variables: {
    quote: `__SA_quote() {\n${quoted('$1')}\n}`,
    quoteNamed: quoted(sh`\${!__sa_name}`),
    look,
    compare,
    ifWritable: '',
    batch: sh`\\builtin export`,
    unexport: '',
  },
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
