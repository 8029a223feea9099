# Saves what a command changed. Only such a command pays for parsing this.
__SA_save() {
  case $__sa_now in "$__sa_was") ;; *) __SA_compare ;; esac
  __SA_compose
  [ -z "$__sa_lists" ] || eval "__SA_add_merges $__sa_lists"
  if [ "$__sa_here" != "$__sa_start" ]; then
    __SA_add_directory "$__sa_here" "${OLDPWD-}"
  elif [ -n "$__sa_definitions" ] && [ -z "$__sa_into" ] && [ "${OLDPWD-}" != "$__sa_had_oldpwd" ]; then
    __SA_add_fact __SA_oldpwd "${OLDPWD-}"
  fi
  [ -z "$__sa_redefined" ] || [ -z "$__sa_surveyed" ] || { __SA_include redefine && __SA_add_definitions; } || return 1
  __SA_warn_withheld "$__sa_withheld"
  [ -n "$__sa_text$__sa_facts" ] || return 0
  __SA_lighten
  __SA_append || return 1
  [ "$((__sa_at % 16))" != 0 ] || __SA_checkpoint || :
}

# Around the exports: note the value that others left, and merge the new one with it.
__SA_add_merges() {
  for __sa_name; do
    eval "__SA_quote \"\$__sa_old_$__sa_name\""
    __sa_before="${__sa_before}__sa_theirs_$__sa_name=\${$__sa_name-}$__sa_nl"
    __sa_after="$__sa_after\\__SA_merge $__sa_name $__sa_quoted \"\$__sa_theirs_$__sa_name\" \"\${$__sa_name-}\"$__sa_nl"
  done
}

# Publishes the step under the next free number, which it leaves in $__sa_at.
#
# A temp file is named for the number that it competes for, and is removed only once that number is taken. So if a name
# is ever used twice, neither user can link it, and it needs no random part and no rm: ln is the only program run.
__SA_append() {
  while :; do
    __sa_at=$((__sa_at + 1)) __sa_attempt=0
    until [ -e "$__sa_state/log/$__sa_at" ]; do
      __sa_file=$__sa_temp/$__sa_at.$((__sa_attempt += 1))
      [ ! -e "$__sa_file" ] || continue
      __SA_link "$__sa_file" "$__sa_state/log/$__sa_at" 2>/dev/null && return 0
      [ "$?" = 75 ] && [ -e "$__sa_file" ] || [ -e "$__sa_state/log/$__sa_at" ] || return 1
    done
  done
}

# Writes the delta to $1 and links that as $2. The status is 75 if $1 cannot be created.
__SA_link_with_ln() (
  __SA_builtin umask 077
  set -C
  { __SA_print_delta || __SA_builtin exit 1; } >"$1" || __SA_builtin exit 75
  __SA_exec ln "$1" "$2"
)

# In a new shell, so that nothing a command did to its own can reach the checkpoint.
__SA_checkpoint() (
  __SA_replace "$__sa_shell" -f "$__sa_code/compact" "$__sa_state" "$__sa_code" "$__sa_temp" "$__sa_path" "$__sa_exclude"
) </dev/null >/dev/null 2>&1
