# Loads the terminal in $__SA_dir for $__SA_command. The positional parameters are the call's options, then `--`.
# Wrapped scripts and DIR/run outlive upgrades, so what they set and call here never changes.
# Nothing is loaded before it is known to be ours; $__SA_explain finds the reason for a refusal.
__SA_fail() { \printf 'shell-atomic: %s\n' "$1" >&2; \exit 126; }
# Gives the command, as its first $?, the status of the one before, if the host knows that.
__SA_resume() { \return "${__SA_previous:-0}"; }
case $__SA_dir in (/* | [A-Za-z]:/*) ;; (.) __SA_dir=$PWD ;; (*) __SA_dir=${PWD%/}/${__SA_dir#./} ;; esac
__sa_state=$__SA_dir/.shell-atomic
[ ! -L "$__SA_dir" ] && [ -O "$__SA_dir" ] && [ ! -L "$__sa_state" ] && [ -O "$__sa_state" ] &&
  [ -f "$__sa_state/runtime-1.$__sa_dialect" ] || \eval "$__SA_explain"
\. "$__sa_state/runtime-1.$__sa_dialect"
\__SA_begin "$__sa_state" "$@" ||
  \__SA_fail "the terminal in $__SA_dir is gone or damaged; dispose of it and run its init script"
