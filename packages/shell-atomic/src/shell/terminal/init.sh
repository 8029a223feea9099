# Makes a terminal in $__SA_dir from this shell, or upgrades the one that is there. $1 is the text of DIR/run, and the
# other parameters are the name and text of each file of code.

# Only an empty directory has its mode changed: one with entries may be shared on purpose.
__SA_claim() {
  [ -e "$1" ] || [ -L "$1" ] || __SA_run mkdir -p "$1" || __SA_fail "cannot create $1; check the directory above it"
  __SA_require_own
  [ -n "$(__SA_exec ls -A "$1")" ] || __SA_run chmod 700 "$1"
  case $(__SA_exec ls -ld "$1") in
    drwx--[-S]---*) ;;
    *) __SA_is_windows || __SA_fail "$1 is open to other users and not empty; choose a new directory, or chmod 700 it" ;;
  esac
  if [ -e "$1/run" ] || [ -L "$1/run" ]; then
    [ "$1/run" -ef "$1/.shell-atomic/run" ] || __SA_fail "$1/run is not ours; move it or choose another directory"
  fi
}

# Git Bash shows the same mode for every directory.
__SA_is_windows() { case ${OSTYPE-} in msys* | cygwin*) ;; *) return 1 ;; esac; }

# The base is a snapshot without exports, and with the umask and limits. Checkpoint 0 has all else.
__SA_describe() {
  __SA_compare_with_host
  __SA_snapshot "\\umask $__sa_umask$__sa_nl$(__SA_print_limits)$__sa_nl"
  __SA_compare
  __SA_compose
  [ -z "${__SA_channel-}" ] || __SA_hand_over
  __SA_warn_withheld "$__sa_withheld"
  __SA_add_directory "$PWD" ''
  [ -n "$__sa_definitions" ] || return 0
  __SA_survey __sa_listing
  __sa_had_options=$(__SA_default_options) __sa_flags='' __sa_had_flags='' __sa_in_base=1
  __SA_add_definitions
}

# A limit that is not set here is left to each command's host.
__SA_print_limits() {
  unset -f printf ulimit 2>/dev/null
  eval "set -- $__sa_limits"
  for __sa_name; do
    for __sa_kind in -S -H -S; do printf '\\ulimit %s -%s ' "$__sa_kind" "$__sa_name"; ulimit "$__sa_kind" "-$__sa_name"; done
  done | __SA_run sed '/unlimited$/d'
}

# Builds a whole terminal aside and renames it into place, which fails if another stands there. The temp directory's
# random name is its identity: a command that outlives its terminal cannot write to a later one.
__SA_build() {
  __sa_scaffold=$(__SA_exec mktemp -d "$__SA_dir/.shell-atomic-work.XXXXXXXXXX") || return 1
  local __sa_new="$__sa_scaffold/.shell-atomic" __sa_temp="tmp.${__sa_scaffold##*.}" __sa_at=0
  __SA_run mkdir "$__sa_new" "$__sa_new/log" "$__sa_new/checkpoints" "$__sa_new/$__sa_temp" &&
    __SA_builtin printf '#!%s -f\n%s\n' "$__sa_shell" "$1" >"$__sa_new/run" && __SA_run chmod 700 "$__sa_new/run" &&
    __SA_builtin printf '%s\n' "$__sa_snapshot" >"$__sa_new/base" && __SA_compile "$__sa_new/base" &&
    __SA_print_step >"$__sa_new/checkpoints/0" || return 1
  [ -z "$__sa_definitions" ] || __SA_compile "$__sa_new/checkpoints/0" || return 1
  shift
  __SA_quote "$__sa_shell"
  __SA_install "$__sa_new" "__sa_exclude='$__sa_exclude' __sa_definitions=$__sa_definitions __sa_temp=$__sa_temp __sa_shell=$__sa_quoted" "$@" &&
    __SA_run mv "$__sa_new" "$__SA_dir/"
}

__SA_create() {
  __sa_shell=${__sa_shell:-$(__SA_default_shell)} __sa_scaffold=
  case $__sa_shell in /*[[:space:]]*) false ;; /*) [ -f "$__sa_shell" ] && [ -x "$__sa_shell" ] ;; *) false ;; esac ||
    __SA_fail "cannot start $__sa_dialect as '$__sa_shell'; give its absolute path, without spaces, as the executable"
  __SA_describe
  __SA_build "$@" 2>/dev/null && return 0
  [ -z "$__sa_scaffold" ] || __SA_run rm -rf "$__sa_scaffold" 2>/dev/null
  [ -e "$__SA_dir/.shell-atomic" ] || __SA_fail "cannot write a terminal in $__SA_dir; check its disk"
  return 1
}

# Adds this call's patterns to a terminal that stood already.
__SA_add_patterns() (
  set -- -- :
  while [ -n "$__sa_exclude" ]; do
    set -- --exclude "${__sa_exclude##*|}" "$@"
    __sa_exclude=${__sa_exclude%|*}
  done
  __SA_exec env __SA_only_exclude=1 "$__SA_dir/run" --cwd / "$@"
)

__sa_umask=$(__SA_builtin umask)
__SA_builtin umask 077
__SA_builtin trap '' XFSZ
__SA_claim "$__SA_dir"
# A terminal that stands takes nothing from this shell, but a host that listens is still after its secrets.
if [ -e "$__SA_dir/.shell-atomic" ]; then
  [ -z "${__SA_channel-}" ] || __SA_describe
elif __SA_create "$@"; then
  __sa_exclude=
fi
shift

# Once a terminal stands, every scaffold is that of a loser or of a killed init.
__SA_run rm -rf "$__SA_dir"/.shell-atomic-work.?????????? 2>/dev/null
__SA_require_terminal
__SA_run ln "$__SA_dir/.shell-atomic/run" "$__SA_dir/run" 2>/dev/null || [ "$__SA_dir/run" -ef "$__SA_dir/.shell-atomic/run" ] ||
  __SA_fail "cannot make a hard link in $__SA_dir; choose a directory on a filesystem that has them"
[ -s "$__SA_dir/.shell-atomic/started" ] || __SA_builtin echo 0 2>/dev/null 1<>"$__SA_dir/.shell-atomic/started"
__SA_upgrade "$@" 2>/dev/null || __SA_fail "cannot upgrade the terminal in $__SA_dir; check its disk, or dispose of it"
[ -z "$__sa_exclude" ] || __SA_add_patterns
