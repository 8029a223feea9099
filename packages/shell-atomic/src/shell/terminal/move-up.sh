# A command never runs in a directory that it did not expect. If the terminal's own has vanished, this command is
# refused and the terminal moves to the nearest one above, so that the next can run.
__SA_move_up() {
  __sa_here=$__SA_cwd
  until __SA_builtin cd "${__sa_here:=/}" 2>/dev/null || [ "$__sa_here" = / ]; do __sa_here=${__sa_here%/*}; done
  __SA_include save && __SA_add_directory "$__sa_here" "$__sa_here" && __SA_append &&
    { [ "$((__sa_at % 16))" != 0 ] || __SA_checkpoint; }
  __SA_fail "cannot enter $__SA_cwd, so nothing was run; the terminal is now in $__sa_here"
}
__SA_plainly __SA_move_up
