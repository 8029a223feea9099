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

__SA_hook() {
  command alias exit=__SA_exit
  return "$__sa_status"
}
