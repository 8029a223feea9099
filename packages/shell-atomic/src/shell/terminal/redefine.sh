# Adds to the step what differs between the listings $__sa_had and $__sa_listing, and between the two sets of options.
__SA_add_definitions() {
  local __sa_commands
  [ "${#__sa_listing}" != 0 ] || { __SA_warn 'only exports were saved: the rest cannot be listed while IFS is readonly'; return 0; }
  __sa_keys=$(__SA_print_changes; __SA_print_options; __SA_builtin printf '\n#%s' "$__sa_keys")
  __sa_commands=${__sa_keys%"$__sa_nl#"*}
  # bash takes quadratic time to remove a long prefix by a pattern.
  [ -z "${BASH_VERSINFO-}" ] || eval '__sa_keys=${__sa_keys:${#__sa_commands}}'
  __sa_keys=${__sa_keys##*#}
  [ -z "$__sa_commands" ] || __sa_text=$__sa_text$__sa_commands$__sa_nl __sa_facts="$__sa_facts __SA_defines=1"
}

__SA_print_setting() {
  __SA_wins "s:$1" || return 0
  __SA_quote "$2"
  __SA_builtin printf '\\__SA_setting %s %s\n' "$1" "$__sa_quoted"
}

# Prints the command for $1, the code of some functions and aliases.
__SA_print_defined() {
  [ -n "$1" ] || return 0
  __SA_quote "$1$__sa_nl"
  __SA_builtin printf '\\__SA_define %s\n' "$__sa_quoted"
}

# $__sa_options has the names of the options that are on, between spaces.
__SA_print_options() {
  [ "$__sa_flags" = "$__sa_had_flags" ] || __SA_print_setting flags "__sa_flags=$__sa_flags"
  [ "$__sa_options" != "$__sa_had_options" ] || return 0
  eval "set -- $__sa_options"
  for __sa_name; do case " $__sa_had_options " in *" $__sa_name "*) ;; *) __SA_print_option "$__sa_name" on ;; esac; done
  eval "set -- $__sa_had_options"
  for __sa_name; do case " $__sa_options " in *" $__sa_name "*) ;; *) __SA_print_option "$__sa_name" off ;; esac; done
}

# __SA_save_variable NAME COMMAND...: the command prints the code that restores the variable, which goes to the step or,
# for an excluded one, to the host. That an excluded one is unset may be stored, since it gives no value away.
__SA_save_variable() {
  if __SA_is_volatile "$1" || ! __SA_wins "$1"; then return 0; fi
  if eval "[ -z \"\${$1+set}\" ]" || ! __SA_is_excluded "$1"; then
    shift
    "$@"
  elif [ -n "${__SA_channel-}" ]; then
    __SA_tell keep "$1" "$(shift; "$@")"
  else
    case "$__sa_withheld " in *" $1 "*) ;; *) __SA_warn_withheld " $1" ;; esac
  fi
}
