# For a terminal in which all of the shell's state carries on.
#
# A listing is a series of records, one for each thing that a command can change. Each is $__sa_tag, a kind, a space, a
# name, a newline and some text that differs whenever the thing does. For the kind `setting`, the text is the code that
# restores it. A step applies variables at once, and leaves the rest to these two, so that they cannot upset later steps.
# Steps of version 2 may hold pipefail, which no command could now turn off.
__SA_define() { __sa_defined=$__sa_defined$1; }
__SA_setting() { [ "$1" = option_pipefail ] || __sa_settings=$__sa_settings$2$__sa_nl; }
__sa_had='' __sa_surveyed=1 __sa_defined='' __sa_settings='' __sa_nl='
'

__SA_remember() {
  __SA_read_options
  __sa_had_options=$__sa_options __sa_had_flags=$__sa_flags __sa_had_oldpwd=${OLDPWD-}
  __sa_surveyed=
  if [ -n "${__SA_compacting-}" ] || __SA_has_hooks || ! __SA_runs_only_programs; then
    __SA_survey __sa_had
    __sa_surveyed=1
  fi
}

# Most commands only run programs, which cannot change the shell, and are spared both listings. Every word that could be
# the first of a simple command must name one, and there must be no expansion that can assign.
__SA_runs_only_programs() {
  [ "${#__SA_command}" -lt 2000 ] || return 1
  case $__SA_command in *[\(\{\[\`]*) return 1 ;; esac
  local __sa_rest="$__SA_command;" __sa_word
  while [ -n "$__sa_rest" ]; do
    __sa_word=${__sa_rest%%[\;\&\|"$__sa_nl"]*} __sa_rest=${__sa_rest#*[\;\&\|"$__sa_nl"]}
    __sa_word=${__sa_word#"${__sa_word%%[! ]*}"}
    __sa_word=${__sa_word%% *}
    case $__sa_word in '') ;; *[!A-Za-z0-9_./:-]*) return 1 ;; *) __SA_is_harmless "$__sa_word" || return 1 ;; esac
  done
}

# `set -a` carries on, but is off while our code runs. -e, -u and pipefail are meant for one script, and end with it.
__SA_is_as_remembered() {
  case $__sa_dash in *a*) __sa_flags=a ;; *) __sa_flags= ;; esac
  { [ -z "$__sa_surveyed" ] || __SA_is_same; } &&
    [ "$__sa_flags:$__sa_options:${OLDPWD-}" = "$__sa_had_flags:$__sa_had_options:$__sa_had_oldpwd" ]
}

# Prints the records of the limits with these letters, and of the umask. $__sa_builtin is quicker than the function.
__SA_list_process() {
  for __sa_name; do
    "$__sa_builtin" printf '%ssetting ulimit_%s\n\\ulimit -%s ' "$__sa_tag" "$__sa_name" "$__sa_name"
    "$__sa_builtin" ulimit -H "-$__sa_name"
    "$__sa_builtin" printf '\\ulimit -S -%s ' "$__sa_name"
    "$__sa_builtin" ulimit -S "-$__sa_name"
  done
  "$__sa_builtin" printf '%ssetting umask\n\\umask ' "$__sa_tag"
  "$__sa_builtin" umask
}
