__sa_tag=$'\036shell-atomic:' __sa_builtin=builtin

# The variables that bash itself keeps up, and those that we borrow.
__sa_own='BASH|BASH_@(ALIASES|ARG[CV0]|CMDS|COMMAND|EXECUTION_STRING|LINENO|MONOSECONDS|REMATCH|SOURCE|SUBSHELL|TRAPSIG)'
__sa_own+='|BASH_@(VERSINFO|VERSION|XTRACEFD)|BASHOPTS|BASHPID|DIRSTACK|EPOCHREALTIME|EPOCHSECONDS|EUID|FUNCNAME|GROUPS'
__sa_own+='|HISTCMD|LINENO|OLDPWD|OPTIND|PIPESTATUS|PPID|PWD|RANDOM|SECONDS|SHELLOPTS|SRANDOM|UID|_'
__sa_own+='|HISTIGNORE|HISTSIZE|IFS|LC_CTYPE|REPLY|TMPDIR'

__SA_read_options() {
  __sa_dash=$- __sa_options="$SHELLOPTS ${BASHOPTS:-$(\builtin shopt -s)}"
  __sa_options=${__sa_options//:/ }
  [[ ${BASHOPTS-} ]] || __sa_options=${__sa_options//[$'\t\n']/ }
}

__SA_is_same() { [[ $__sa_listing_located == "$__sa_had_located" && $__sa_listing == "$__sa_had" ]]; }
__sa_had_located=

# Sets the variable $1 to a listing, sorted by kind and name, and $1_located to a line for each function. They are apart
# because bash is slow with long strings, and few commands change both. A fork costs much in a shell that holds many
# functions, so they go by a file, except in bash 3.2, which reads one a byte at a time. The variables that are borrowed
# for that are listed beforehand.
__SA_survey() {
  local __sa_found='' __sa_ifs='\builtin unset -v IFS' __sa_borrowed __sa_on=${-//[!fET]/} __sa_shopts='' __sa_valueless='' __sa_into=$1 __sa_named
  [[ ! ${IFS+set} ]] || builtin printf -v __sa_ifs 'IFS=%q' "$IFS"
  builtin printf -v __sa_borrowed "${__sa_tag}variables %s\\n%s" HISTIGNORE "${HISTIGNORE-?}" HISTSIZE "${HISTSIZE-?}" \
    REPLY "${REPLY+=}${REPLY[*]}" TMPDIR "${TMPDIR-?}"
  builtin printf -v "$1" %s ''
  local IFS=$'\n' || return 0
  ! builtin shopt -q extglob || __sa_shopts=extglob
  ! builtin shopt -q nocasematch || __sa_shopts+=$'\nnocasematch'
  set -f
  builtin shopt -s extglob extdebug
  builtin shopt -u nocasematch

  __SA_find_valueless
  ((BASH_VERSINFO < 4)) || [[ ${__sa_temp-} != /* || $__sa_temp == *[!-+./0-9A-Z_a-z]* ]] || __SA_with_file "$__sa_temp" __SA_list_by_file
  if [[ ! $__sa_found ]]; then
    __SA_group_names "$(\__SA_list_names)"
    eval "$1_located"'=$(\__SA_locate)' "$1"'=$(\__SA_list)'
  fi
  [[ ! $__sa_exclude ]] || __SA_add_withheld

  builtin shopt -u extglob extdebug
  set +fET
  [[ ! $__sa_shopts ]] || builtin shopt -s $__sa_shopts
  [[ ! $__sa_on ]] || set "-$__sa_on"
} 2>/dev/null

# Adds to $__sa_valueless a line for each variable that has only been declared, as by `declare -A map`. Nothing but a
# dump of all values shows those, which takes a fork, so a command that seems to declare nothing is spared it.
__SA_find_valueless() {
  case ${__SA_command-declare} in *declare* | *typeset* | *export* | *readonly* | *unset* | *source* | *'. '*) ;; *) return 0 ;; esac
  local __sa_sign=$'(declare|typeset|export|readonly)[^;&\n]* [A-Za-z_][A-Za-z0-9_]*([ ;&\n]|$)|unset|source|(^|[ ;&\t\n])[.] '
  ((${#__SA_command} > 2000)) || [[ ${__SA_command-unset} =~ $__sa_sign ]] || return 0
  local __sa_line __sa_skipped="@(__[Ss][Aa]_*|*[!A-Za-z0-9_]*|COMP_WORDBREAKS|$__sa_own$__sa_exclude)"
  for __sa_line in $(if ((BASH_VERSINFO < 4)); then \builtin declare -rx; else \builtin declare -p; fi); do
    [[ $__sa_line != *=* && $__sa_line == 'declare -'* ]] || continue
    # shellcheck disable=SC2053 # It is a pattern.
    [[ ${__sa_line#* * } == $__sa_skipped ]] || __sa_valueless+="${__sa_line#* * } $__sa_line"$'\n'
  done
}

# Each part ends with a NUL, which shows that it is whole. All are appended: on ext4, a file that is written anew goes to
# the disk.
__SA_list_by_file() {
  # shellcheck disable=SC2094
  {
    { __SA_list_names && builtin printf '\0'; } >>"$1" && IFS='' builtin read -rd '' && __SA_group_names "$REPLY" &&
      { __SA_locate && builtin printf '\0' && __SA_list && builtin printf '\0'; } >>"$1" &&
      IFS='' builtin read -rd '' "${__sa_into}_located" && IFS='' builtin read -rd '' "$__sa_into" && __sa_found=1
  } <"$1"
  return 1
}

__SA_group_names() { local IFS=' '; __sa_named=($1); }

# Prints the names of the aliases, the functions and the variables, with a space after each group. Exports have a look
# of their own, and are left out if the shell can tell that none has another attribute.
__SA_list_names() {
  local __sa_words='' __sa_plain=''
  if ((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] > 403)); then
    builtin printf -v __sa_words '${%s@a}' "${__sa_array[@]}"
    eval "__sa_words=$__sa_words"
    [[ $__sa_words == *[!x]* ]] || builtin printf -v __sa_plain '|%s' "${__sa_array[@]}"
  fi
  builtin echo
  builtin compgen -a
  builtin echo ' '
  builtin compgen -A function -X '@(__SA_*|trap)'
  builtin echo ' '
  builtin compgen -v -X "@(__[Ss][Aa]_*|$__sa_own$__sa_plain)"
  builtin echo ' .'
}

# Printing every function would cost a third of what loading them does. But with extdebug, bash tells where each was
# defined, and that changes whenever a command defines one.
__SA_locate() { [[ ${__sa_named[1]} == $'\n' ]] || builtin declare -F -- ${__sa_named[1]}; }

# An excluded value must not reach the file, so the records that show a change to one are added here.
__SA_add_withheld() {
  local __sa_secret="@(_$__sa_exclude)" __sa_values
  for __sa_name in ${__sa_named[2]}; do
    # shellcheck disable=SC2053 # It is a pattern.
    [[ $__sa_name == $__sa_secret && $__sa_names != *$'\t'$__sa_name$'\t'* ]] || continue
    eval "builtin printf -v __sa_values '%q ' \"\${!${__sa_name}[@]}\" \"\${${__sa_name}[@]}\""
    eval "$__sa_into"'+="${__sa_tag}withheld $__sa_name$__sa_nl$__sa_values"'
  done
}

__SA_list() {
  local __sa_i __sa_secret="@(_$__sa_exclude)"
  for __sa_name in ${__sa_named[0]}; do builtin printf '%salias %s\n' "$__sa_tag" "$__sa_name"; builtin alias -- "$__sa_name"; done
  builtin printf '%sdeclared valueless\n%s%sfunctions exported\n' "$__sa_tag" "$__sa_valueless" "$__sa_tag"
  builtin declare -Fx
  builtin printf '%sfunctions nested\n' "$__sa_tag"
  [[ ! ${__SA_nested-} ]] || builtin declare -f -- $__SA_nested

  builtin printf '%ssetting IFS\n%s%ssetting complete\n\\builtin complete -r\n' "$__sa_tag" "$__sa_ifs" "$__sa_tag"
  builtin complete -p
  builtin printf '%ssetting dirs\n\\builtin dirs -c' "$__sa_tag"
  for ((__sa_i = ${#DIRSTACK[@]} - 1; __sa_i > 0; __sa_i--)); do
    builtin printf '\n\\builtin pushd -n %q >/dev/null' "${DIRSTACK[__sa_i]}"
  done
  __SA_list_process c d f l n s t u v

  for __sa_name in ${__sa_named[2]}; do
    builtin printf '%svariable %s\n' "$__sa_tag" "$__sa_name"
    # shellcheck disable=SC2053 # It is a pattern.
    [[ $__sa_name == $__sa_secret ]] || builtin declare -p "$__sa_name"
  done
  builtin printf '%s%svariables end\n.' "$__sa_borrowed" "$__sa_tag"
}

# Succeeds if the word $1 names a program, or a builtin that changes nothing but the directory.
__SA_is_harmless() {
  case $1 in : | cd | echo | false | pwd | true) set -- "$1" -a ;; *) set -- "$1" -abk ;; esac
  ! builtin compgen "$2" -A function -X "!$1" -- "$1" >/dev/null
}

__SA_has_hooks() { [[ ${PROMPT_COMMAND+set} ]]; }

# What bash does before it shows a prompt, which is when direnv and the like do their work.
__SA_prompt() {
  __SA_has_hooks || return 0
  __SA_run_hooks
  __SA_look
  __sa_prompted=$__sa_now
}
__SA_run_hooks() {
  local HISTFILE=/dev/null __sa_hook
  for __sa_hook in "${PROMPT_COMMAND[@]}"; do eval "$__sa_hook"; done </dev/null >/dev/null 2>&1
}
