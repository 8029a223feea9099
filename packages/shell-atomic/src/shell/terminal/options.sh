# The options of a call. Only a call that has some loads this file.
__SA_options() {
  __sa_reported='' __sa_exposed=''
  while [ "$1" != -- ]; do
    case $1 in
      --definitions) __sa_definitions=on; shift; continue ;;
      --cwd) __sa_into=$2; [ -n "$2" ] || __SA_fail '--cwd takes a directory; got an empty word' ;;
      --marker) __sa_marker=$2 ;;
      --exclude)
        case $2 in '' | *[!A-Za-z0-9_*?]*) __SA_fail "--exclude takes a variable name, in which * and ? may stand; got '$2'" ;; esac
        case "$__sa_exclude|" in *"|$2|"*) ;; *) __sa_wanted="$__sa_wanted|$2" ;; esac ;;
      --env) __SA_take_env "${2%%=*}" "$2" ;;
    esac
    shift 2
  done
}

# Keeps the value of `--env NAME=VALUE` or `--env NAME` in __SA_env_NAME until the terminal's state is in place.
__SA_take_env() {
  case $1 in '' | [0-9]* | *[!A-Za-z0-9_]*) __SA_fail '--env takes NAME or NAME=VALUE, where NAME is a variable name' ;; esac
  __sa_env="$__sa_env $1"
  if [ "$1" != "$2" ]; then
    __sa_exposed=${__SA_skip-}
    eval "__SA_env_$1=\${2#*=}"
  else
    eval "[ -n \"\${__SA_env_$1+set}\${$1+set}\" ] && __SA_env_$1=\${__SA_env_$1-\$$1}" ||
      __SA_fail "--env $1 has no value, and there is none in the environment"
  fi
}

# Anyone can read a program's arguments. DIR/run starts itself again, with the values in its environment instead.
__SA_hide_values() {
  eval "for __sa_name in $__sa_env; do export \"__SA_env_\$__sa_name\"; done"
  __sa_option=
  for __sa_word; do
    shift
    case $__sa_option in
      --) ;;
      '' | --definitions) __sa_option=$__sa_word ;;
      --env) __sa_option='' __sa_word=${__sa_word%%=*} ;;
      *) __sa_option= ;;
    esac
    set -- "$@" "$__sa_word"
  done
  exec "$__SA_dir/run" "$@"
}

# In zsh a failed assignment skips the rest of the function, unless it is in an eval.
__SA_apply_env() {
  for __sa_name; do
    eval "__SA_builtin export \"$__sa_name=\$__SA_env_$__sa_name\"" || __SA_fail "cannot set $__sa_name, so nothing was run"
  done
  for __sa_name; do unset "__SA_env_$__sa_name"; done
}

__SA_enter() {
  case $__sa_into in /* | [A-Za-z]:/*) ;; *) __sa_into=${__SA_cwd%/}/${__sa_into#./} ;; esac
  __SA_builtin cd "$__sa_into" 2>/dev/null || __SA_fail "cannot enter $__sa_into, so nothing was run; check the cwd"
}

# The marker belongs on the script's standard output even if the command moves its own with `exec`. A spare
# descriptor would keep the host's pipe open in background jobs, so there is one only for such a command.
__SA_redirects() {
  case $__SA_command in *exec'>'* | *'exec '['<>&']* | *'exec '[0-9]'>'*) ;; *) return 1 ;; esac
}

# Prints the marker whenever the status is news.
__SA_report() {
  [ "$__sa_status" != "$__sa_reported" ] || return 0
  __sa_reported=$__sa_status
  __SA_builtin printf '%s:%s:%s:%s\n' "$__sa_marker" "$__sa_status" "$__sa_here" "$__sa_marker" 1>&"$__sa_out" 2>/dev/null || :
}
