# The stand-in for `trap`, for the shells that have one EXIT trap and no hook.
#
# bash runs the ERR, DEBUG and RETURN traps by function depth, so __SA_builtin will not do here, and a handler must not
# fire for this function. When it returns, bash brings back an ERR handler that was removed, and older versions also one
# that was replaced.
__SA_trap() {
  { __sa_tracing=$-; set +x; } 2>/dev/null
  case ${BASH_VERSINFO+bash}:$#:${2-}:${1-} in
    # That handler would fire at once. It is set below, with its guard.
    bash:2:DEBUG:[!-]*) __sa_result=0 ;;
    bash:*) builtin trap "$@" && __sa_result=0 || __sa_result=$? ;;
    *) command trap "$@" && __sa_result=0 || __sa_result=$? ;;
  esac
  [ "${1-}" != -- ] || shift
  case $#:${1-} in 0:* | *:-[lpP]*) set -- - ;; 1:* | *:[0-9] | *:[0-9][0-9]) set -- - "$@" ;; esac
  __sa_action=$1
  shift
  for __sa_name; do
    case ${BASH_VERSINFO+bash}:$__sa_name in
      *:0 | *:[Ee][Xx][Ii][Tt] | *:SIGEXIT) __SA_chain_exit "$__sa_action" ;;
      bash:[Ee][Rr][Rr])
        # shellcheck disable=SC3047 # Only bash comes here.
        [ "$__sa_action" != - ] || { __sa_action=:; builtin trap : ERR; }
        # shellcheck disable=SC3047,SC2128 # Likewise. The first element is the major version.
        [ "$BASH_VERSINFO" -gt 4 ] || { __sa_onerror=$__sa_action; builtin trap 'eval "$__sa_onerror"' ERR; } ;;
      bash:[Rr][Ee][Tt][Uu][Rr][Nn] | bash:[Dd][Ee][Bb][Uu][Gg])
        [ "${__sa_action:--}" = - ] || builtin trap 'case ${FUNCNAME-} in trap | __SA_*) ;; *) '"$__sa_action
;; esac" "$__sa_name" ;;
    esac
  done
  case $__sa_tracing in *x*) set -x ;; esac
  { return "$__sa_result"; } 2>/dev/null
}
[ -z "${BASH_VERSINFO-}" ] || builtin declare -ft __SA_trap

# Puts our ending before the main shell's handler.
__SA_chain_exit() {
  __SA_self
  [ "$__sa_self" = "$__sa_main" ] || return 0
  [ "$1" = - ] && __sa_trapped= || __sa_trapped="; \\__SA_hook && \\:
$1"
  __SA_builtin trap "$__sa_leave$__sa_trapped" EXIT
}

# $$ is not our process if the script itself runs in a subshell.
__SA_self() { __sa_self=${BASHPID:-$(__SA_replace /bin/sh -c 'echo "$PPID"')}; }

# Stands in for `exit` within the user's handler, where it changes the status that was reported.
__SA_exit() {
  __SA_self
  [ "$__sa_self" != "$__sa_main" ] || { __SA_note "$((${1:-$__sa_status} & 255))"; __SA_end || :; }
  __SA_builtin exit "$@"
}
