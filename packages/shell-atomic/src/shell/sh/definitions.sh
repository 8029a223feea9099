__sa_tag=$(command printf '\036shell-atomic:') __sa_builtin=command

__SA_read_options() {
  __sa_dash=$- __sa_options=
  case $- in *C*) __sa_options=noclobber ;; esac
  case $- in *f*) __sa_options="$__sa_options noglob" ;; esac
}

__SA_survey() { eval "$1"'=$(\__SA_plainly __SA_list 2>/dev/null)'; }
__SA_is_same() { [ "$__sa_listing" = "$__sa_had" ]; }

# Exports have a look of their own, so only those that are readonly, and so outlast `unset`, are listed here. The lines
# of `set` only suggest names, as a value may hold a newline.
__SA_list() {
  __SA_list_aliases "${__sa_tag}alias "
  command unalias -a
  command printf '%ssetting IFS\n' "$__sa_tag"
  # An alias is the one thing that the shell quotes by itself.
  if [ -n "${IFS+set}" ]; then command alias IFS="$IFS"; command alias IFS; else command printf '\\unset IFS'; fi
  __SA_each __SA_drop "$__sa_now"
  unset __sa_now __sa_was __sa_had __sa_listing __SA_command
  set -f
  IFS=$__sa_nl
  # To the look, a name that is exported but has no value is merely unset.
  for __sa_name in $(export -p); do
    case $__sa_name in export\ *[!A-Za-z0-9_]*) ;; export\ [A-Za-z_]*) command printf '%svalueless %s\n.' "$__sa_tag" "${__sa_name#* }" ;; esac
  done
  for __sa_name in $(set); do
    __sa_name=${__sa_name%%=*}
    case $__sa_name in
      '' | [0-9]* | *[!A-Za-z0-9_]* | __[sS][aA]_* | _ | LINENO | RANDOM | SRANDOM | SECONDS | EPOCH*) continue ;;
      BASH* | DIRSTACK | EUID | FUNCNAME | GROUPS | HISTCMD | PIPESTATUS | POSIXLY_CORRECT | SHELLOPTS | UID) continue ;;
    esac
    eval "[ -n \"\${$__sa_name+set}\" ] && __sa_found=\$$__sa_name" || continue
    if command unset -v "$__sa_name"; then set -- variable; else set -- readonly; fi
    command printf '%s%s %s\n%s.' "$__sa_tag" "$1" "$__sa_name" "$__sa_found"
  done
  [ -z "${BASH_VERSINFO-}" ] || for __sa_name in $(builtin compgen -A function -X '__SA_*'); do
    command printf '%sfunction %s\n' "$__sa_tag" "$__sa_name"
    builtin declare -f "$__sa_name"
  done
  __SA_list_process c d f l n s t v
}

# sh has no hooks, but neither can it tell what a word names without a fork.
__SA_has_hooks() { return 1; }
__SA_is_harmless() { return 1; }
