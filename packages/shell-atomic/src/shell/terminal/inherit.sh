# Tells what the start-up files did from what the host gave this shell, which is never stored: adds each variable that
# is still the host's to $__sa_dropped, and each that was unset to $__sa_gone.
__SA_compare_with_host() {
  local __sa_end __sa_given
  __sa_end=$(__SA_builtin printf '\036')
  __sa_given=$__sa_end$(__SA_print_environment 2>/dev/null)
  if [ "$__sa_given" = "$__sa_end" ]; then
    # All that is known is the names that the program which made this script had.
    eval "set -- $__SA_likely"
    for __sa_name; do [ "$__sa_name" = PATH ] || __sa_dropped="$__sa_dropped $__sa_name"; done
    return 0
  fi
  eval "$(__SA_builtin printf '%s' "$__sa_given" | __SA_run tr '\036\n' '\n_' |
    __SA_run sed -n -e "s/'/'\\\\''/g" -e "s/^\\([A-Za-z_][A-Za-z0-9_]*\\)=\\(.*\\)/__SA_inherit \\1 '\\2'/p" \
      -e 's/^_*BASH_FUNC.\([A-Za-z0-9_.:-]*\)[%(>].*/__SA_forget_function \1/p')"
}

# As this shell got it, from the system or else from a host that listens. The process that opens the file must last.
__SA_print_environment() {
  { __SA_run tr '\0' '\036' && return 0; } </proc/self/environ
  [ -z "${__SA_environ-}" ] || __SA_run cat <&"$__SA_environ"
}

# __SA_inherit NAME VALUE, where the value may have lost its newlines.
__SA_inherit() {
  eval "[ -n \"\${$1+set}\" ] && __sa_found=\$$1" || { __SA_gone "$1"; return 0; }
  case $__sa_given in *"$__sa_end$1=$__sa_found$__sa_end"*) __sa_dropped="$__sa_dropped $1"; return 0 ;; esac
  [ -n "$2" ] && __SA_may_be_list "$1" || return 0
  eval "__SA_host_$1=\$2"
  case :$__sa_found: in *":$2:"*) ;; *) ! __SA_is_list "$1" '' "$2" "$__sa_found" || __SA_surround "$1" "$2" "$__sa_found" ;; esac
}

# __SA_surround NAME HOST MADE: a start-up file made a list anew, as /etc/profile does with PATH. What the host's lacks
# goes around that: in front, up to the first of the system's directories that would hide one of the host's own.
__SA_surround() {
  local __sa_rest="$3:" __sa_front='' __sa_back='' __sa_past='' __sa_item
  while [ -n "$__sa_rest" ]; do
    __sa_item=${__sa_rest%%:*} __sa_rest=${__sa_rest#*:}
    case :$2: in *":$__sa_item:"*) ! __SA_is_system "$__sa_item" || __sa_past=1; continue ;; esac
    ! __SA_is_system "$__sa_item" || __SA_is_system "${2%%:*}" || __sa_past=1
    if [ -n "$__sa_past" ]; then __sa_back=$__sa_back:$__sa_item; else __sa_front=$__sa_front$__sa_item:; fi
  done
  eval "__sa_value_$1=\$__sa_front\$2\$__sa_back"
}
__SA_is_system() { case ${1#/usr} in /bin | /sbin | /local/bin | /local/sbin) ;; *) return 1 ;; esac; }
