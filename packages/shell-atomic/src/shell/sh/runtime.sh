# A file may vanish before it is loaded, which bash 3.2 as sh survives only outside its POSIX mode.
__SA_load() {
  [ -n "${BASH_VERSINFO-}" ] || { command . "$1"; return "$?"; }
  eval 'set +o posix'
  . "$1"
  set -- "$?"
  eval 'set -o posix'
  return "$1"
}

# The only way to keep aliases from the code that is loaded next is to remove them.
__SA_look_again() {
  __SA_look
  [ -z "${__sa_surveyed-}" ] || __SA_survey __sa_listing
  command unalias -a
}

__SA_load_traps() { :; }
# dash has no descriptor above 9, so it hides the host's from the command. bash would not bring that back for an `exit`
# in a function, and moves it out of the way instead.
__SA_arm() {
  [ "${__SA_channel-}:${BASH_VERSINFO+bash}" != 7:bash ] || eval 'exec 97>&7 7>&-; __SA_channel=97'
  __sa_leave='{ \__SA_note "$?"; \set +vx; } 2>/dev/null; \__SA_end && \:'
  __SA_trap_exit
  command alias trap=__SA_trap
}

__SA_trap() {
  { __sa_tracing=$-; set +x; } 2>/dev/null
  command trap "$@" && __sa_result=0 || __sa_result=$?
  [ "${1-}" != -- ] || shift
  case $#:${1-} in 0:* | *:-[lpP]*) set -- - ;; 1:* | *:[0-9] | *:[0-9][0-9]) set -- - "$@" ;; esac
  __sa_action=$1
  shift
  for __sa_name; do case $__sa_name in 0 | [Ee][Xx][Ii][Tt] | SIGEXIT) __SA_chain_exit "$__sa_action" ;; esac; done
  case $__sa_tracing in *x*) set -x ;; esac
  { return "$__sa_result"; } 2>/dev/null
}
__SA_hook() {
  command alias exit=__SA_exit
  return "$__sa_status"
}
