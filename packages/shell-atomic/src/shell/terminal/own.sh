# Refuses if the directory, or the terminal in it, is something that someone else could have filled.
__SA_require_own() {
  for __sa_file in "$__SA_dir" "$__SA_dir/.shell-atomic"; do
    [ ! -L "$__sa_file" ] || \__SA_fail "$__sa_file is a symlink; name the real directory"
    [ -e "$__sa_file" ] || \break
    [ -d "$__sa_file" ] || \__SA_fail "$__sa_file is not a directory; choose another path"
    [ -O "$__sa_file" ] || \__SA_fail "$__sa_file belongs to another user; choose a directory of your own"
  done
}

__SA_require_terminal() {
  \__SA_require_own
  [ -d "$__SA_dir/.shell-atomic" ] || \__SA_fail "there is no terminal in $__SA_dir; run its init script"
  [ -f "$__SA_dir/.shell-atomic/runtime-1.$__sa_dialect" ] ||
    \__SA_fail "the terminal in $__SA_dir is not for $__sa_dialect, or is of another version; dispose of it or choose another directory"
}
