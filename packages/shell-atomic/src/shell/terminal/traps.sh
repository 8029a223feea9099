# For the shells that have one EXIT trap and no hook. Their stand-in for `trap` puts our ending before the main
# shell's handler.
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
