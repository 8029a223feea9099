# A command may return, call `exit`, fail under `set -e`, and have an EXIT trap of its own. Each way leads to
# `__SA_note STATUS` and then to __SA_end. A bare `return` would mean the command's status in a trap, so there is none.
__SA_note() {
  __sa_status=$1
  [ -z "$__sa_definitions" ] || [ -n "$__sa_here" ] || __SA_read_options
}

# Saves once, and reports. Saving leaves a shell unfit for the user's code, so before their trap it takes a subshell.
__SA_finish() {
  if [ -z "$__sa_here" ]; then
    __sa_here=${PWD-}
    case $__sa_here in /*) [ "$__sa_here" -ef . ] ;; *) false ;; esac || __sa_here=$(__SA_builtin pwd -P 2>/dev/null) || :
    case $__sa_here in /*) ;; *) case ${PWD-} in /*) __sa_here=$PWD ;; *) __sa_here=$__sa_start ;; esac ;; esac
    if [ -n "$__sa_trapped" ]; then (__SA_plainly __SA_commit); else __SA_plainly __SA_commit; fi
  fi
  [ -z "$__sa_signal" ] || __SA_tell killed "SIG$__sa_signal" || :
  [ -z "$__sa_marker" ] || __SA_report
  return "$__sa_status"
}

# A file size limit must fail our writes, not end the shell.
__SA_commit() {
  __SA_builtin trap '' XFSZ
  [ -z "${__SA_channel-}" ] || __SA_tell ended "$__sa_here" "$!" "$__sa_job"
  [ -z "${__SA_unsaved-}" ] || return 0
  __SA_look_again
  __sa_redefined=
  [ -z "$__sa_definitions" ] || __SA_is_as_remembered || __sa_redefined=1
  case $__sa_now in "$__sa_was") [ "$__sa_redefined$__sa_here" != "$__sa_start" ] || return 0 ;; esac
  [ -O "$__sa_temp" ] && __SA_include save && __SA_save ||
    __SA_warn "this command's changes were not saved: the terminal in $__SA_dir is gone or cannot be written"
}

# For the trap of a signal: ends the shell with the status $2 and nothing saved. The command's EXIT trap still runs.
__SA_killed() {
  __sa_here=/ __sa_marker='' __sa_signal=${__SA_channel:+$1}
  # zsh may not reach __SA_finish from here, and dash has its channel back only there.
  [ "${__SA_channel:-7}" = 7 ] || __SA_tell killed "SIG$1" || :
  __SA_builtin exit "$2"
}
