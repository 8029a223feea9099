__SA_load() { . "$1"; }

__SA_look_again() {
  builtin shopt -u expand_aliases
  [[ ! ${__sa_forced-} ]] || set +oi verbose
  __SA_borrow_locale
  __SA_look
  [[ ! ${__sa_surveyed-} ]] || __SA_survey __sa_listing
}

# A look has shown whether the terminal or the call exported LC_CTYPE while it was borrowed. A setting that leaves
# POSIX mode turns aliases off.
#
# Many a .bashrc returns at once unless $- has an `i`. `set` takes that flag only in a word that starts with -o, and it
# changes nothing else in a shell that is already running.
__SA_arm() {
  builtin shopt -s expand_aliases
  [[ ! ${__SA_borrowed-} || $__sa_names == *$'\tLC_CTYPE\t'* ]] || builtin unset -v LC_CTYPE
  [[ ! $__sa_definitions ]] || __SA_prompt
  [[ ! $__sa_definitions || $- == *i* ]] || { set -oi verbose +v && __sa_forced=1; } 2>/dev/null
  __sa_leave='{ \__SA_note "$?"; \set +vx; \builtin trap - DEBUG ERR RETURN; } 2>/dev/null; \__SA_end && \:'
  __SA_trap_exit
  [[ -o posix ]] || { trap() { __SA_trap "$@"; }; builtin declare -ft trap __SA_trap; }
}

# The stand-in for `trap` is loaded when it is first called, with the user's aliases held off. Without a terminal to
# load it from, the builtin will do.
__SA_trap() {
  __SA_trap() { builtin trap "$@"; }
  { [[ -O $__sa_temp ]] && __SA_load_traps || :; } 2>/dev/null
  __SA_trap "$@"
}
__SA_load_traps() {
  builtin shopt -q expand_aliases && set -- -s || set -- -u
  builtin shopt -u expand_aliases
  __SA_include traps
  builtin shopt "$1" expand_aliases
}

__SA_hook() {
  exit() { __SA_exit "$@"; }
  return "$__sa_status"
}
