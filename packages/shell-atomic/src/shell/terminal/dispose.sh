# The terminal is renamed aside first, so that no command meets a part of it. Any shell's terminal goes.
__SA_dispose() {
  \__SA_require_own
  [ ! "$1/run" -ef "$1/.shell-atomic/run" ] || \__SA_run rm -f "$1/run"
  if [ -d "$1/.shell-atomic" ]; then
    \set -- "$1" "$(\__SA_exec mktemp -d "$1/.shell-atomic-work.XXXXXXXXXX" 2>/dev/null)"
    [ -n "$2" ] && \__SA_run mv "$1/.shell-atomic" "$2/" 2>/dev/null || \__SA_run rm -rf "$1/.shell-atomic"
  fi
  # A command that is still writing can fail the first attempt.
  { \__SA_run rm -rf "$1"/.shell-atomic-work.?????????? 2>/dev/null || \__SA_run rm -rf "$1"/.shell-atomic-work.??????????; } &&
    [ ! -e "$1/.shell-atomic" ] || \__SA_fail "cannot remove the terminal in $1; check its permissions"
  [ "$#" = 1 ] || \__SA_run rmdir "$1" 2>/dev/null || \:
}
\__SA_plainly __SA_dispose "$__SA_dir"
