# Adds to the step what differs between the listings $__sa_had and $__sa_listing, and between the two sets of options.
__SA_add_definitions() {
  local __sa_commands
  [ "${#__sa_listing}" != 0 ] || { __SA_warn 'only exports were saved: the rest cannot be listed while IFS is readonly'; return 0; }
  __sa_commands=$(__SA_print_changes; __SA_print_options)
  [ -z "$__sa_commands" ] || __sa_text=$__sa_text$__sa_commands$__sa_nl __sa_facts="$__sa_facts __SA_defines=1"
}

__SA_print_setting() {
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

# Succeeds if the variable $1 may be saved. That an excluded one is unset may be, since it gives no value away.
__SA_may_save() {
  if __SA_is_volatile "$1"; then return 1; fi
  __SA_is_excluded "$1" && eval "[ -n \"\${$1+set}\" ]" || return 0
  case "$__sa_withheld " in *" $1 "*) ;; *) __SA_warn_withheld " $1" ;; esac
  return 1
}
