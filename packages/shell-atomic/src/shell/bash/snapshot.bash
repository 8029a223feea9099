# An older bash may not parse what a newer one prints. Functions need extglob to be on while they are parsed.
__SA_print_definitions() {
  builtin printf '%s\n' "((BASH_VERSINFO[0] >= ${BASH_VERSINFO[0]})) || {" \
    "\\builtin echo \"shell-atomic: bash \$BASH_VERSION cannot restore a snapshot of bash ${BASH_VERSINFO[0]}; capture it again\" >&2" \
    '\return 126' '}' '\builtin shopt -s extglob' '\builtin shopt -u expand_aliases'
  set -f
  builtin unset -f trap
  local IFS=$'\n'
  set -- $(builtin compgen -A function -X '__SA_*')
  __sa_defined=
  (($# == 0)) || __SA_add_functions "$@"
  builtin printf %s "$__sa_defined"
  __SA_print_aliases $(builtin compgen -a)
}

__SA_print_safe_options() {
  local __sa_on='' __sa_off='' __sa_set=''
  for __sa_name in cdable_vars dotglob extglob extquote failglob globasciiranges globskipdots globstar inherit_errexit \
    lastpipe nocaseglob nocasematch nullglob patsub_replacement sourcepath xpg_echo; do
    [[ " $__sa_options " == *" $__sa_name "* ]] && __sa_on+=" $__sa_name" || __sa_off+=" $__sa_name"
  done
  for __sa_name in braceexpand noclobber noglob physical pipefail; do
    [[ " $__sa_options " == *" $__sa_name "* ]] && __sa_set+=" -o $__sa_name" || __sa_set+=" +o $__sa_name"
  done
  builtin printf '\\builtin %s\n' "shopt -s expand_aliases$__sa_on" "shopt -u$__sa_off" "set$__sa_set"
}
