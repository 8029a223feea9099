__sa_tag=$'\036shell-atomic:'

__SA_read_options() {
  __sa_dash=$- __sa_options="$SHELLOPTS ${BASHOPTS:-$(\builtin shopt -s)}"
  __sa_options=${__sa_options//:/ }
  [[ ${BASHOPTS-} ]] || __sa_options=${__sa_options//[$'\t\n']/ }
}

__SA_survey() { __sa_listing=$(\__SA_plainly __SA_list 2>/dev/null); }

# Prints the records, sorted by kind and name.
#
# Printing every function would cost a third of what loading them does. But with extdebug, bash tells where each was
# defined, and that changes whenever a command defines one. Exports have a look of their own, so only those that are
# readonly, and so outlast `unset`, are listed here.
__SA_list() {
  local __sa_ifs='\builtin unset -v IFS' __sa_i
  [[ ! ${IFS+set} ]] || builtin printf -v __sa_ifs 'IFS=%q' "$IFS"
  set -f
  builtin unset -f trap
  builtin unset -v "${__sa_array[@]}"
  builtin shopt -s extdebug
  IFS=' '
  set -- $(builtin echo; builtin compgen -a; builtin echo ' '; builtin compgen -A function -X '__SA_*'; builtin echo ' '; builtin compgen -v -X '__[Ss][Aa]_*')
  IFS=$'\n'

  for __sa_name in $1; do builtin printf '%salias %s\n' "$__sa_tag" "$__sa_name"; builtin alias -- "$__sa_name"; done
  builtin printf '%sfunctions exported\n' "$__sa_tag"
  builtin declare -Fx
  builtin printf '%sfunctions located\n' "$__sa_tag"
  [[ $2 == $'\n' ]] || builtin declare -F -- $2
  builtin printf '%sfunctions nested\n' "$__sa_tag"
  [[ ! ${__SA_nested-} ]] || builtin declare -f -- $__SA_nested

  builtin printf '%ssetting IFS\n%s%ssetting complete\n\\builtin complete -r\n' "$__sa_tag" "$__sa_ifs" "$__sa_tag"
  builtin complete -p
  builtin printf '%ssetting dirs\n\\builtin dirs -c' "$__sa_tag"
  for ((__sa_i = ${#DIRSTACK[@]} - 1; __sa_i > 0; __sa_i--)); do
    builtin printf '\n\\builtin pushd -n %q >/dev/null' "${DIRSTACK[__sa_i]}"
  done
  __SA_list_process c d f l n s t u v

  for __sa_name in $3; do
    case $__sa_name in
      BASH | BASH_ALIASES | BASH_ARG[CV0]* | BASH_CMDS | BASH_COMMAND | BASH_EXECUTION_STRING | BASH_LINENO | BASH_MONOSECONDS) ;;
      BASH_REMATCH | BASH_SOURCE | BASH_SUBSHELL | BASH_TRAPSIG | BASH_VERSI* | BASH_XTRACEFD | BASHOPTS | BASHPID | DIRSTACK) ;;
      EPOCHREALTIME | EPOCHSECONDS | EUID | FUNCNAME | GROUPS | HISTCMD | LC_CTYPE | LINENO | PIPESTATUS | RANDOM | SECONDS) ;;
      SHELLOPTS | SRANDOM | UID | _) ;;
      *) builtin printf '%svariable %s\n' "$__sa_tag" "$__sa_name"; builtin declare -p "$__sa_name" ;;
    esac
  done
}

# What bash does before it shows a prompt, which is when direnv and the like do their work.
__SA_prompt() {
  [[ ${PROMPT_COMMAND+set} ]] || return 0
  local HISTFILE=/dev/null __sa_hook
  for __sa_hook in "${PROMPT_COMMAND[@]}"; do eval "$__sa_hook"; done </dev/null >/dev/null 2>&1
}
