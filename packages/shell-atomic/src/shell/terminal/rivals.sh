# For a command that finds deltas in the log which it has not seen.

# $__SA_wrote has `@NUMBER,START` for each delta, the newest first, and after that its keys. Sets $__sa_rivals to the
# keys of the deltas that this command has not seen, and $__sa_lost to those among them whose commands started later.
__SA_find_rivals() {
  for __sa_name; do
    case $__sa_name in @*) __sa_found=${__sa_name#@}; continue ;; esac
    [ "${__sa_found%,*}" -gt "$__sa_seen" ] || break
    __sa_rivals="$__sa_rivals $__sa_name"
    [ "${__sa_found#*,}" -le "$__SA_started" ] || __sa_lost="$__sa_lost $__sa_name"
  done
}

# Merges each list that a rival changed too. The changes of the command that started later are made to the other's value.
__SA_add_merges() {
  for __sa_name; do
    case "$__sa_dropped " in *" $__sa_name "*) continue ;; esac
    case "$__sa_rivals " in *" $__sa_name "*) __sa_facts="$__sa_facts __SA_merges=1" ;; *) continue ;; esac
    eval "__SA_quote_value $__sa_name \"\$__sa_old_$__sa_name\" \"\$__SA_host_$__sa_name\""
    __sa_found="$__sa_name $__sa_quoted"
    eval "__SA_quote_value $__sa_name \"\$$__sa_name\" \"\$__SA_host_$__sa_name\""
    case "$__sa_lost " in
      *" $__sa_name "*) __sa_found="$__sa_found $__sa_quoted \"\$__sa_theirs_$__sa_name\"" ;;
      *) __sa_found="$__sa_found \"\$__sa_theirs_$__sa_name\" $__sa_quoted" ;;
    esac
    __sa_text="__sa_theirs_$__sa_name=\${$__sa_name-}$__sa_nl$__sa_text\\__SA_merge $__sa_found$__sa_nl"
  done
}

# Hooks such as direnv's load a project's variables, and note in further ones how to unload them. A mixture of two loads
# can never be unloaded. So if a rival changed any of them, this command saves none, and the next one's hooks go on from
# the rival's. Succeeds if that has added to $__sa_dropped. Hooks load at the prompt, or on a change of directory.
__SA_drop_project() {
  [ -n "${__sa_prompted-}" ] && [ "$__sa_prompted$__sa_here" != "$__sa_was$__sa_start" ] || return 1
  __SA_is_contested "$__sa_keys" || return 1
  __sa_owned=${__sa_owned-$(__SA_print_owned :; __SA_print_owned "$__sa_first_steps")}
  __SA_is_contested "$__sa_owned" && __sa_dropped=$__sa_owned
}

# Succeeds if both this command and a rival changed one of the keys in $1. Lists are merged, and so show nothing.
__SA_is_contested() {
  eval "set -- $1"
  for __sa_name; do
    case $__sa_name in . | *PATH | *PATHS | *_DIRS) continue ;; esac
    case "$__sa_keys " in *" $__sa_name "*) case "$__sa_rivals " in *" $__sa_name "*) return 0 ;; esac ;; esac
  done
  return 1
}

# Prints the keys of what the hooks change on leaving every project, from the state that the steps in $1 make.
__SA_print_owned() (
  {
    __SA_channel='' __sa_lost=''
    eval "$1"
    __SA_look
    __sa_was=$__sa_now
    __SA_remember
    __SA_builtin cd /
    __SA_prompt
    __SA_look_again
    __sa_redefined=1 __sa_here=$__sa_start __sa_had_oldpwd=${OLDPWD-}
    __SA_plainly __SA_draft
  } </dev/null >/dev/null 2>&1
  __SA_builtin printf %s "$__sa_keys"
)
