__SA_load() { . "$1" }

__SA_look_again() {
  __SA_look
  [[ -z ${__sa_surveyed-} ]] || __SA_survey __sa_listing
}

__SA_end() {
  builtin emulate -LR zsh
  (( ZSH_SUBSHELL == __sa_main )) || return $__sa_status
  __SA_finish
}

__SA_arm() {
  [[ -z $__sa_definitions ]] || __SA_prompt
  __SA_trap_exit
}

# zsh needs no stand-in for `trap`: its exit hook runs after the user's trap, and ZERR covers `set -e`, which skips the
# hook. The hook is not told of a status that the trap gave to `exit`.
__SA_trap_exit() {
  builtin emulate -LR zsh
  builtin setopt posixtraps nolocaltraps
  __sa_main=$ZSH_SUBSHELL __sa_exited=
  zshexit_functions+=(__SA_hook)
  builtin trap '{ \__SA_note "$?"; \set +vx; } 2>/dev/null; \__SA_end && \:' EXIT
  builtin trap '{ \__SA_note $?; [[ ! -o errexit ]]; } 2>/dev/null || { { \set +x; } 2>/dev/null; \__SA_end || \:; }' ZERR
  builtin trap - XFSZ
  builtin trap '\__SA_killed HUP 129' HUP
  [[ -z ${__SA_channel-} ]] || builtin trap '\__SA_killed TERM 143' TERM VTALRM
  [[ -z $__sa_marker || $__SA_command != *trap* ]] ||
    exit() { __sa_exited=$((${1:-$?} & 255)); __SA_hook; builtin exit "$__sa_exited" }
  [[ -z $__sa_marker ]] || ! __SA_redirects || exec {__sa_out}>&1
}
__SA_hook() { { __SA_note "${__sa_exited:-$?}"; set +x } 2>/dev/null; __SA_end || : }
