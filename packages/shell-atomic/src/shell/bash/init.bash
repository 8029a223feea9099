__SA_default_shell() { builtin printf %s "$BASH"; }
__SA_default_options() {
  __sa_found=$(__SA_replace "$__sa_shell" --norc -c 'echo "$SHELLOPTS ${BASHOPTS:-$(shopt -s)}"')
  builtin printf %s "${__sa_found//[$':\t\n']/ }"
}
__sa_limits='c d f l n s t u v'
