# The loop is quadratic in the number of quotes, so the shell itself quotes a long value, as an alias's.
__SA_quote() {
  if [ "${#1}" -gt 8192 ] && [ -z "${BASH_VERSINFO-}" ]; then
    __sa_quoted=$(command alias v="$1"; command alias v)
    case $__sa_quoted in v=*) __sa_quoted=${__sa_quoted#v=}; return 0 ;; esac
  fi
  local __sa_rest="$1"
  __sa_quoted=
  while :; do
    case $__sa_rest in
      *\'*) __sa_quoted=$__sa_quoted${__sa_rest%%\'*}"'\\''" __sa_rest=${__sa_rest#*\'} ;;
      *) break ;;
    esac
  done
  __sa_quoted="'$__sa_quoted$__sa_rest'"
}

# Compares the latest look with the one in $__sa_was. Each old export is kept in a variable until it is met again.
__SA_compare() {
  local __sa_olds='' __sa_old
  __SA_each __SA_compare_old "$__sa_was"
  __SA_each __SA_compare_new "$__sa_now"
  eval "set -- $__sa_olds"
  for __sa_name; do __SA_gone "$__sa_name"; done
}
__SA_compare_old() {
  __sa_name=${1%%=*}
  __sa_olds=$__sa_olds' ${__sa_was_'"$__sa_name:+$__sa_name}"
  eval "__sa_was_$__sa_name=\$1"
}
__SA_compare_new() {
  __sa_name=${1%%=*}
  eval "__sa_old=\$__sa_was_$__sa_name __sa_was_$__sa_name="
  case $1 in
    "$__sa_old") ;;
    *=*) __SA_changed "$__sa_name" "${__sa_old#*=${BASH_VERSINFO+=}}" ;;
    *) __SA_gone "$__sa_name" ;;
  esac
}

__SA_add_unset() { __sa_text="$__sa_text\\command unset -v '$1'$__sa_nl"; }
__SA_add_export() { __sa_text="$__sa_text\\command export $1$__sa_nl"; }
