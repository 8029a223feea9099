# For a host that listens on the descriptor $__SA_channel. A message is five fields, each with a NUL after it.
__SA_tell() { __SA_builtin printf '%s\0' "$1" "$__SA_started" "${2-}" "${3-}" "${4-}" 2>/dev/null 1>&"$__SA_channel"; }

# The host has the part of the state that is never stored, and answers with the step that applies it. It is asked only
# once the log is read, since a writer hands its secrets over before it publishes the rest.
__SA_ask() {
  local IFS='' __sa_line=''
  __SA_tell ask "$__SA_cwd" "$__SA_touched" "$__SA_wrote"
  while __SA_builtin read -r __sa_line; do
    [ "$__sa_line" != "__SA_end $__SA_started" ] || return 0
    __SA_steps="$__SA_steps
$__sa_line"
  done <&"$__SA_channel"
  __SA_fail 'the host does not answer, so nothing was run'
}

# Sends the code that restores each excluded export.
__SA_hand_over() {
  local __sa_text=''
  eval "set -- $__sa_withheld"
  for __sa_name; do
    eval "__SA_quote \"\$$__sa_name\""
    __sa_text=
    __SA_add_export "$__sa_name=$__sa_quoted"
    __SA_tell keep "$__sa_name" "$__sa_text"
  done
}
