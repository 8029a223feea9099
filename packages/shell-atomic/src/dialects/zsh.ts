import { sh } from '../sh.js'
import { type Dialect, quoteNamed, record } from './dialect.js'

const safeOptions =
  'autopushd bareglobqual bashrematch braceccl bsdecho caseglob casematch cbases cdablevars chasedots chaselinks ' +
  'clobber cshnullglob equals extendedglob glob globdots globstarshort globsubst ksharrays kshglob ' +
  'magicequalsubst markdirs multios nomatch nullglob numericglobsort octalzeroes pipefail pushdignoredups ' +
  'pushdminus pushdsilent pushdtohome rcexpandparam rcquotes rematchpcre shwordsplit'

/** Only the scalar of a tied pair such as PATH and path is exported, and setting it sets both. */
const look = sh`
__SA_look() {
  builtin emulate -LR zsh
  __sa_array=(\${(ko)parameters[(R)(scalar|integer|float)*-export*]})
  __sa_values=('"$'\${^__sa_array}'"')
  eval '__sa_values=(' $__sa_values ')'
  __sa_pairs=("\${(@)__sa_array:^__sa_values}")
  __sa_now=\${(j: :)\${(@qqqq)__sa_pairs}}
}`

const compare = sh`
typeset -gA __sa_olds
eval "__sa_olds=($__sa_was)"
for __sa_name __sa_value in "$__sa_pairs[@]"; do
  [[ $+__sa_olds[$__sa_name] == 1 && $__sa_olds[$__sa_name] == "$__sa_value" ]] || __SA_changed $__sa_name
done
for __sa_name in \${\${(k)__sa_olds}:|__sa_array}; do __SA_gone $__sa_name; done`

/** An autoload stub is listed as a function that loads itself. A `TRAP...` function is a trap, not a definition. */
const list = sh`
\builtin emulate -LR zsh
for __sa_name in \${(ok)functions}; do
  case $__sa_name in (__SA_* | exit | TRAP[A-Z]* | *$'\n'*) \continue ;; esac
  \builtin printf ${record} function $__sa_name
  \builtin functions -- $__sa_name
done
for __sa_name in \${(ok)aliases} \${(ok)galiases}; do
  \builtin printf ${record} alias $__sa_name
  \builtin alias -L -- $__sa_name
done
for __sa_name in \${(ok)saliases}; do
  \builtin printf ${record} suffix $__sa_name
  \builtin alias -sL -- $__sa_name
done`

/** Autoload stubs are of no use without fpath, which is seldom exported. */
const options = sh`
for __sa_name in ${safeOptions.replace(/\w+/g, "'$&'")}; do
  if [[ -o $__sa_name ]]; then __sa_on+=" $__sa_name"; else __sa_off+=" $__sa_name"; fi
done 2>/dev/null
\builtin emulate -R zsh
\builtin print -r -- "fpath=(\${(j: :)\${(@qqqq)fpath}})"
\builtin printf '\\builtin %s\n' "setopt aliases$__sa_on" "unsetopt$__sa_off"`

export const zsh: Dialect = {
  name: 'zsh',
  builtin: '\\builtin',
  exec: '\\exec -c',
  isRunning: sh`[ -n "\${ZSH_EVAL_CONTEXT+x}" ]`,
  scoped: sh`\builtin emulate -LR zsh`,
  neutral: sh`\builtin unsetopt allexport errexit errreturn verbose xtrace; \builtin setopt unset nullglob`,
  muteAliases: sh`\builtin unsetopt aliases`,
  bytewise: 'builtin unsetopt multibyte',
  variables: {
    quote: sh`__SA_quote() { builtin setopt localoptions nomultibyte; __sa_quoted=\${(qqqq)1}; }`,
    quoteNamed,
    look,
    compare,
    ifWritable: `[[ \\\${(t)$__sa_name-} == *-readonly* ]] || `,
    // One readonly variable fails the whole command, and then each is tried alone.
    batch: sh`() { \\eval '\\builtin export \"\$@\"' || while ((\$#)) { \\eval '\\builtin export \"\$1\"'; \\shift; } }`,
    unexport: '',
  },
  definitions: {
    list,
    make: sh`
      alias | suffix) builtin printf '\\builtin %s' "$__sa_body" ;;
      function) builtin printf %s "$__sa_body" ;;`,
    remove: sh`
      alias) builtin printf '\\builtin unalias -- %s\n' "$__sa_quoted" ;;
      suffix) builtin printf '\\builtin unalias -s -- %s\n' "$__sa_quoted" ;;
      function) builtin printf '\\builtin unset -f -- %s\n' "$__sa_quoted" ;;`,
    define: sh`
      builtin setopt localoptions noaliases norcquotes
      eval "$1"`,
  },
  snapshot: { options, opening: sh`builtin print -r '\builtin unsetopt aliases rcquotes'` },
}
