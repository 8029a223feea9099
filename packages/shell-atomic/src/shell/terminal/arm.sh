# For the shells that have one EXIT trap and no hook. With such a trap, bash catches fatal signals and runs it as if the
# command had ended well. It leaves alone those that are trapped at that moment, except INT.
__SA_trap_exit() {
  __sa_main=${BASHPID:-$$}
  case $__SA_command in *trap*) __SA_load_traps && __SA_self && __sa_main=$__sa_self ;; esac
  __SA_builtin trap : HUP TERM PIPE ALRM USR1 USR2 XCPU XFSZ
  __SA_builtin trap "$__sa_leave" EXIT
  __SA_builtin trap - HUP TERM PIPE ALRM USR1 USR2 XCPU XFSZ
  [ -z "${BASH_VERSINFO-}" ] || __SA_builtin trap '\__SA_killed INT 130' INT
  [ -z "${__SA_channel-}" ] || __SA_builtin trap '\__SA_killed TERM 143' TERM VTALRM
}
__SA_end() { __SA_finish; }
__SA_guarded() { [ -n "$__sa_marker" ] && __SA_redirects; }
