# For a terminal in which all of the shell's state carries on.
#
# A listing is a series of records, one for each thing that a command can change. Each is $__sa_tag, a kind, a space, a
# name, a newline and some text that differs whenever the thing does. For the kind `setting`, the text is the code that
# restores it. A step applies variables at once, and leaves the rest to these two, so that they cannot upset later steps.
__SA_define() { __sa_defined=$__sa_defined$1; }
__SA_setting() { __sa_settings=$__sa_settings$2$__sa_nl; }
__sa_defined='' __sa_settings='' __sa_nl='
'

__SA_remember() {
  __SA_read_options
  __sa_had_options=$__sa_options __sa_had_flags=$__sa_flags __sa_had_oldpwd=${OLDPWD-}
  __SA_survey
  __sa_had=$__sa_listing
}

# The options that end a script or export our variables are off while our code runs. `set -e` is not carried past a
# failure, which would have ended a lasting shell.
__SA_is_as_remembered() {
  __sa_flags=
  case $__sa_dash in *a*) __sa_flags=a ;; esac
  case $__sa_status:$__sa_dash in 0:*e*) __sa_flags=${__sa_flags}e ;; esac
  case $__sa_dash in *u*) __sa_flags=${__sa_flags}u ;; esac
  [ "$__sa_flags:$__sa_options:${OLDPWD-}" = "$__sa_had_flags:$__sa_had_options:$__sa_had_oldpwd" ] &&
    [ "$__sa_listing" = "$__sa_had" ]
}

# For a subshell: prints the records of the umask and of the limits with these letters.
__SA_list_process() {
  \unset -f printf umask ulimit 2>/dev/null
  for __sa_name; do
    \printf '%ssetting ulimit_%s\n\\ulimit -%s ' "$__sa_tag" "$__sa_name" "$__sa_name"
    \ulimit -H "-$__sa_name"
    \printf '\\ulimit -S -%s ' "$__sa_name"
    \ulimit -S "-$__sa_name"
  done
  \printf '%ssetting umask\n\\umask ' "$__sa_tag"
  \umask
}
