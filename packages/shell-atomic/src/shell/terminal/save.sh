# Saves what a command changed. Only such a command pays for parsing this.
#
# A delta is drafted against the log as it stands, and published only as its very next entry. If another gets there
# first, the log is read again.
__SA_save() {
  __sa_first_steps=$__SA_steps __sa_rivals=''
  while :; do
    __SA_draft || return 1
    if [ -n "$__sa_rivals" ] && __SA_drop_project; then __SA_draft || return 1; fi
    __SA_add_wins
    [ -n "$__sa_text$__sa_facts" ] || return 0
    __SA_append_next && break
    [ "$?" = 75 ] && __SA_include rivals && __SA_read || return 1
    eval "__SA_find_rivals $__SA_wrote"
  done
  __SA_warn_withheld "$__sa_withheld"
  [ "$((__sa_at % 16))" != 0 ] && [ -z "$__sa_buried" ] || __SA_checkpoint || :
}

__SA_draft() {
  __sa_changed='' __sa_gone='' __sa_withheld='' __sa_lists='' __sa_keys='' __sa_facts=''
  case $__sa_now in "$__sa_was") ;; *) __SA_compare ;; esac
  [ -z "$__sa_lists" ] || eval "__SA_note_hosts $__sa_lists"
  __SA_compose
  [ -z "$__sa_rivals" ] || eval "__SA_add_merges $__sa_lists"
  [ -z "${__SA_channel-}" ] || __SA_hand_over
  # A `cd` to where the shell is already counts too, and shows in OLDPWD.
  if [ "$__sa_here" != "$__sa_start" ]; then
    ! __SA_wins . || __SA_add_directory "$__sa_here" "${OLDPWD-}"
  elif [ -n "$__sa_definitions" ] && [ -z "$__sa_into" ] && [ "${OLDPWD-}" != "$__sa_had_oldpwd" ]; then
    [ "${OLDPWD-}" = "$__sa_here" ] && __SA_wins . && __SA_add_fact __SA_cwd "$__sa_here"
    __SA_add_fact __SA_oldpwd "${OLDPWD-}"
  fi
  [ -z "$__sa_redefined" ] || [ -z "$__sa_surveyed" ] || { __SA_include redefine && __SA_add_definitions; }
}

# Records the keys that are saved. Sets $__sa_buried if a variable was unset, whose value must leave the disk at once.
__SA_add_wins() {
  __sa_won='' __sa_buried=''
  eval "set -- $__sa_keys"
  for __sa_name; do
    case "$__sa_lost$__sa_dropped " in *" $__sa_name "*) continue ;; esac
    __sa_won="$__sa_won $__sa_name"
    case $__sa_name in *[.:]*) ;; *) eval "[ -n \"\${$__sa_name+set}\" ]" || __SA_is_excluded "$__sa_name" || __sa_buried=1 ;; esac
  done
  [ -z "$__sa_won" ] || __sa_facts="$__sa_facts __SA_wrote=' @$((__sa_at + 1)),$__SA_started$__sa_won'\$__SA_wrote"
}

# A list that neither the terminal nor the call has set was the host's when the command began.
__SA_note_hosts() {
  for __sa_name; do
    case "$__SA_touched$__sa_env " in *" $__sa_name "*) __sa_found= ;; *) eval "__sa_found=\$__sa_old_$__sa_name" ;; esac
    eval "__SA_host_$__sa_name=\${__SA_host_$__sa_name-\$__sa_found}"
  done
}

# Publishes the step under the number after $__sa_at, and leaves that number there. The status is 75 if it is taken.
#
# A temp file is named for the number that it competes for, and is removed only once that number is taken. So if a name
# is ever used twice, neither user can link it, and it needs no random part and no rm: ln is the only program run.
__SA_append_next() {
  __sa_at=$((__sa_at + 1)) __sa_attempt=0
  until [ -e "$__sa_state/log/$__sa_at" ]; do
    __sa_file=$__sa_temp/$__sa_at.$((__sa_attempt += 1))
    [ ! -e "$__sa_file" ] || continue
    __SA_link "$__sa_file" "$__sa_state/log/$__sa_at" 2>/dev/null && return 0
    [ "$?" = 75 ] && [ -e "$__sa_file" ] || [ -e "$__sa_state/log/$__sa_at" ] || return 1
  done
  return 75
}
__SA_append() { until __SA_append_next; do [ "$?" = 75 ] || return 1; done; }

# Writes the delta to $1 and links that as $2. The status is 75 if $1 cannot be created.
__SA_link_with_ln() (
  __SA_builtin umask 077
  set -C
  { __SA_print_step || __SA_builtin exit 1; } >"$1" || __SA_builtin exit 75
  __SA_lighten
  __SA_exec ln "$1" "$2"
)

# In a new shell, so that nothing a command did to its own can reach the checkpoint.
__SA_checkpoint() (
  __SA_lighten
  __SA_replace "$__sa_shell" -f "$__sa_code/compact" "$__sa_state" "$__sa_code" "$__sa_temp" "$__sa_path" "$__sa_exclude"
) </dev/null >/dev/null 2>&1
