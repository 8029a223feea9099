__SA_default_shell() { builtin printf %s "$BASH"; }
__SA_default_options() {
  __sa_found=$(__SA_replace "$__sa_shell" --norc -c 'echo "$SHELLOPTS ${BASHOPTS:-$(shopt -s)}"')
  builtin printf %s "${__sa_found//[$':\t\n']/ }"
}
__sa_limits='c d f l n s t u v'

# The host's was defined on line 0, unless the start-up files have defined it again.
__SA_forget_function() { [[ $(builtin shopt -s extdebug; builtin declare -F -- "$1") != "$1 0 "* ]] || builtin unset -f -- "$1"; }
