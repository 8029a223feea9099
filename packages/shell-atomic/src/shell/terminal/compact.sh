# A name that is unset stays in the checkpoint as an unset, since the host may pass it to any later command.
__SA_sort_names() {
  for __sa_name; do
    eval "__sa_found=\${__sa_sorted_$__sa_name:-\${$__sa_name+set}} __sa_sorted_$__sa_name=sorted"
    case $__sa_found in
      set) __SA_changed "$__sa_name" '' ;;
      '') __SA_gone "$__sa_name" ;;
    esac
  done
}

__SA_print_settings() {
  for __sa_name; do eval "__SA_print_setting $__sa_name \"\$__sa_setting_$__sa_name\""; done
}

# Keeps the last writer of each key, for the commands that are still running.
__SA_add_writers() {
  for __sa_name; do
    case $__sa_name in @*) __sa_found=" $__sa_name"; continue ;; esac
    case "$__sa_won " in *" $__sa_name "*) ;; *) __sa_won="$__sa_won$__sa_found $__sa_name" __sa_found= ;; esac
  done
  __sa_facts="$__sa_facts __SA_wrote='$__sa_won'"
}

# Another compaction may have published the same checkpoint first, and then this one finishes its work.
__SA_publish() {
  eval "__SA_sort_names $__SA_touched"
  __SA_compose
  eval "__SA_add_writers $__SA_wrote"
  __SA_add_directory "$__SA_cwd" "$__SA_oldpwd"
  __sa_facts="$__sa_facts __SA_excluded='$__SA_excluded'"
  if [ -n "$__SA_defines" ]; then
    __SA_look_again
    __SA_add_definitions
    __sa_text=$__sa_text$(eval "__SA_print_settings $__sa_set")$__sa_nl __sa_facts="$__sa_facts __SA_defines=1"
  fi
  __SA_lighten
  __SA_builtin umask 077
  set -C -- "$__sa_temp/$__sa_at.checkpoint$$" "$__sa_state/checkpoints/$__sa_at"
  { __SA_print_step >"$1" && __SA_files ln "$1" "$2"; } || [ -e "$2" ] || return 1
  [ -z "$__SA_defines" ] || __SA_compile "$2" "$1" || :
}

# Empties every superseded delta. It starts where a killed compaction may have stopped.
__SA_bury() {
  __sa_newest=$__sa_at
  for __sa_file in "$__sa_state"/checkpoints/*; do
    __sa_file=${__sa_file##*/}
    case $__sa_file in *[!0-9]*) continue ;; esac
    [ "$__sa_file" -lt "$__sa_at" ] && __sa_at=$__sa_file
    [ "$__sa_file" -gt "$__sa_newest" ] && __sa_newest=$__sa_file
  done
  while [ "$((__sa_at += 1))" -le "$__sa_newest" ]; do
    [ ! -s "$__sa_state/log/$__sa_at" ] || : >|"$__sa_state/log/$__sa_at" || return 1
  done
}

# Removes older checkpoints, and the temp files of numbers that are taken, whether or not their writers live.
__SA_sweep() {
  set --
  for __sa_file in "$__sa_temp"/* "$__sa_state"/checkpoints/*; do
    __sa_at=${__sa_file##*/}
    case $__sa_at in
      "$__sa_newest" | "$__sa_newest.zwc") ;;
      bash-fc*) set -- "$@" "$__sa_file" ;;
      *) [ "${__sa_at%%.*}" -le "$__sa_newest" ] && set -- "$@" "$__sa_file" ;;
    esac
  done
  __SA_files rm -f "$@"
}

__SA_plainly __SA_publish && __SA_plainly __SA_bury && __SA_plainly __SA_sweep
