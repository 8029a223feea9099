__SA_print_changes() {
  local __sa_found=''
  __SA_missing __SA_print_removal "$__sa_had" "$__sa_listing"
  __SA_missing __SA_print_record "$__sa_listing" "$__sa_had"
  __SA_print_defined "$__sa_found"
}

# Calls `$1 KIND NAME TEXT` for each record of $2 that $3 lacks. A value may hold the first byte of the tag, at which
# the shell can split, so pieces without the rest of it are joined again.
__SA_missing() {
  local IFS="${__sa_tag%shell-atomic:}" __sa_visit="$1" __sa_other="$3$__sa_tag" __sa_record='' __sa_head __sa_piece
  set -f
  for __sa_piece in $2 shell-atomic:; do
    case $__sa_piece in shell-atomic:*) ;; *) __sa_record=${__sa_record:+$__sa_record$IFS$__sa_piece}; continue ;; esac
    __sa_head=${__sa_record%%"$__sa_nl"*}
    case $__sa_other in
      *"$__sa_tag$__sa_record$__sa_tag"*) ;;
      *) [ -z "$__sa_record" ] || "$__sa_visit" "${__sa_head%% *}" "${__sa_head#* }" "${__sa_record#*"$__sa_nl"}" ;;
    esac
    __sa_record=${__sa_piece#shell-atomic:}
  done
}

# A variable that is still set has been exported, and is saved as that.
__SA_print_removal() {
  case $__sa_listing in *"$__sa_tag$1 $2$__sa_nl"*) return 0 ;; esac
  case $1 in
    variable | valueless) eval "[ -n \"\${$2+set}\" ]" || __SA_save_variable "$2" command printf '\\command unset -v %s\n' "$2" ;;
    function) ! __SA_wins "f:$2" || __sa_found="$__sa_found\\unset -f $2$__sa_nl" ;;
    alias) __SA_quote "$2"; ! __SA_wins "a:$2" || __sa_found="$__sa_found\\command unalias -- $__sa_quoted$__sa_nl" ;;
  esac
}

# Assigning to a readonly variable would end the shell, and `unset` fails for one.
__SA_print_record() {
  case ${__sa_in_base-}:$1:$2 in
    1:alias:* | 1:setting:u*) ;;
    *:setting:*) __SA_print_setting "$2" "$3" ;;
    *:alias:*) ! __SA_wins "a:$2" || __sa_found=$__sa_found$3$__sa_nl ;;
    *:valueless:*) __SA_save_variable "$2" command printf '\\command export %s\n' "$2" ;;
    *:function:*) ! __SA_wins "f:$2" || ! __SA_is_readable "$2" "$3" || __sa_found=$__sa_found$3$__sa_nl ;;
    *:readonly:*) __SA_quote "${3%.}"; __SA_save_variable "$2" command printf '\\command readonly %s=%s\n' "$2" "$__sa_quoted" ;;
    *) __SA_quote "${3%.}"; __SA_save_variable "$2" command printf '\\command unset -v %s && %s=%s\n' "$2" "$2" "$__sa_quoted" ;;
  esac
}

__SA_print_option() {
  if [ "$2" = on ]; then __SA_print_setting "option_$1" "\\command set -o $1"; else __SA_print_setting "option_$1" "\\command set +o $1"; fi
}
