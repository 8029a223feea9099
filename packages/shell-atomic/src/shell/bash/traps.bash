__SA_hook() {
  exit() { __SA_exit "$@"; }
  return "$__sa_status"
}

# bash runs the ERR, DEBUG and RETURN traps by function depth, and `trap` is now a function. A handler must not fire for
# that function. When it returns, bash brings back an ERR handler that was removed, and older versions also one that
# was replaced.
__SA_trap() {
  { __sa_tracing=$-; set +x; } 2>/dev/null
  builtin trap "$@" && __sa_result=0 || __sa_result=$?
  [[ ${1-} != -- ]] || shift
  case $#:${1-} in 0:* | *:-[lpP]*) set -- - ;; 1:* | *:[0-9] | *:[0-9][0-9]) set -- - "$@" ;; esac
  __sa_action=$1
  shift
  for __sa_name; do
    case $__sa_name in
      0 | [Ee][Xx][Ii][Tt] | SIGEXIT) __SA_chain_exit "$__sa_action" ;;
      [Ee][Rr][Rr])
        [[ $__sa_action != - ]] || { __sa_action=:; builtin trap : ERR; }
        ((BASH_VERSINFO[0] > 4)) || { __sa_onerror=$__sa_action; builtin trap 'eval "$__sa_onerror"' ERR; } ;;
      [Rr][Ee][Tt][Uu][Rr][Nn] | [Dd][Ee][Bb][Uu][Gg])
        [[ ${__sa_action:--} == - ]] || builtin trap 'case ${FUNCNAME-} in trap | __SA_*) ;; *) '"$__sa_action
;; esac" "$__sa_name" ;;
    esac
  done
  [[ $__sa_tracing != *x* ]] || set -x
  { return "$__sa_result"; } 2>/dev/null
}
builtin declare -ft __SA_trap
