# Keeps a command from seeming to succeed where it lacks a person at the keyboard, or the shell that ran the last one.
__SA_mend() {
  case $__SA_command in *wait*) [ -z "${__SA_has_jobs-}" ] || __SA_guard_wait ;; esac
  case $__SA_command in *wait*'$!'* | *wait*'${!}'* | *'$!'*wait*) __SA_guard_wait ;; esac
  [ -t 0 ] || for __sa_name in rm cp mv ln; do
    case $__SA_command in *"$__sa_name"*) __SA_stop_asking "$__sa_name" ;; esac
  done
}

# Under `alias rm='rm -i'` the question meets the end of the input, and rm does nothing with status 0.
__SA_stop_asking() {
  __SA_builtin alias "$1" >/dev/null 2>&1 || return 0
  __sa_found=$(__SA_builtin alias "$1" | __SA_run sed -E -e 's/^alias //' -e 's/( -[A-Za-z]*)[iI]/\1/g' \
    -e "s/ (-|--interactive(=[a-z]*)?)( |'\$)/\\3/g")
  eval "__SA_builtin alias $__sa_found"
}

# In a shell that has started no job, $! is empty and `wait` succeeds at once.
__SA_guard_wait() {
  wait() {
    { [ "$(set +u; __SA_builtin printf %s "$!")" = "$__sa_job" ]; } 2>/dev/null || { __SA_builtin wait "$@"; return "$?"; }
    __SA_warn "wait: this command has started no job, and cannot wait for an earlier command's; use kill -0 PID to see if one runs"
    return 127
  }
}
