__SA_print_changes() {
  local __sa_variables=() __sa_functions=() __sa_aliases=()
  set -f
  [[ $__sa_had == "$__sa_listing" ]] || __SA_walk __SA_sort_record "$__sa_had" "$__sa_listing" "$__sa_tag"
  for __sa_name in "${__sa_variables[@]}"; do __SA_save_variable "$__sa_name" __SA_print_variable "$__sa_name"; done
  [[ ! ${__sa_in_base-} ]] || return 0
  [[ $__sa_had_located == "$__sa_listing_located" ]] || __SA_walk __SA_sort_function "$__sa_had_located" "$__sa_listing_located" $'\n'
  __sa_defined=
  ((${#__sa_functions[@]} == 0)) || __SA_add_functions "${__sa_functions[@]}"
  ((${#__sa_aliases[@]} == 0)) || __sa_defined+=$(__SA_print_aliases "${__sa_aliases[@]}")
  __SA_print_defined "$__sa_defined"
}

# Sets the array $__sa_records to the pieces of $1 that start with $2, or to its lines if $2 is a newline. A value may
# hold the first byte of the tag, at which the shell can split, so pieces without the rest of it are joined again.
__SA_split() {
  local IFS=${2:0:1} __sa_piece __sa_i=-1
  if [[ $2 == $'\n' ]]; then __sa_records=($1); return 0; fi
  __sa_records=()
  for __sa_piece in $1; do
    if [[ $__sa_piece == "${2:1}"* ]]; then __sa_records[++__sa_i]=${__sa_piece:${#2}-1}; elif ((__sa_i >= 0)); then __sa_records[__sa_i]+=$IFS$__sa_piece; fi
  done
}

# __SA_walk VISIT BEFORE AFTER SEPARATOR: calls `VISIT HEAD OLD NEW` for each record that differs. A record's head ends
# at its first newline, or a line's at its first space. Both sides are in one order, so one pass finds them all.
__SA_walk() {
  local LC_ALL=C IFS=' ' __sa_records __sa_olds __sa_i=0 __sa_j __sa_new __sa_head __sa_end=$'\n'
  [[ $4 != $'\n' ]] || __sa_end=' '
  __SA_split "$2" "$4"
  __sa_olds=("${__sa_records[@]}")
  __SA_split "$3" "$4"
  for ((__sa_j = 0; __sa_j < ${#__sa_records[@]}; __sa_j++)); do
    if [[ $4 == $'\n' ]] && ((__sa_j % 16 == 0)) && [[ ${__sa_records[*]:__sa_j:16} == "${__sa_olds[*]:__sa_i:16}" ]]; then
      ((__sa_i += 16, __sa_j += 15))
      continue
    fi
    __sa_new=${__sa_records[__sa_j]}
    [[ $__sa_new != "${__sa_olds[__sa_i]}" ]] || { ((++__sa_i)); continue; }
    __sa_head=${__sa_new%%"$__sa_end"*}
    while ((__sa_i < ${#__sa_olds[@]})) && [[ ${__sa_olds[__sa_i]%%"$__sa_end"*} < $__sa_head ]]; do
      "$1" "${__sa_olds[__sa_i]%%"$__sa_end"*}" "${__sa_olds[__sa_i]}" ''
      ((++__sa_i))
    done
    if [[ ${__sa_olds[__sa_i]%%"$__sa_end"*} != "$__sa_head" ]]; then
      "$1" "$__sa_head" '' "$__sa_new"
    else
      [[ $__sa_new == "${__sa_olds[__sa_i]}" ]] || "$1" "$__sa_head" "${__sa_olds[__sa_i]}" "$__sa_new"
      ((++__sa_i))
    fi
  done
  for __sa_new in "${__sa_olds[@]:__sa_i}"; do "$1" "${__sa_new%%"$__sa_end"*}" "$__sa_new" ''; done
}

__SA_sort_record() {
  local IFS=$'\n'
  case $1 in
    alias\ *) ! __SA_wins "a:${1#* }" || __sa_aliases[${#__sa_aliases[@]}]=${1#* } ;;
    'variables end') ;;
    variables*) [[ ${__sa_in_base-} && $3 == *$'\n'[?] ]] || __sa_variables[${#__sa_variables[@]}]=${1#* } ;;
    variable* | withheld*) __SA_is_export "$1" "$2" && __SA_is_export "$1" "$3" || __sa_variables[${#__sa_variables[@]}]=${1#* } ;;
    setting\ *) [[ ${__sa_in_base-} && $1 == 'setting u'* ]] || __SA_print_setting "${1#* }" "${3:${#1}+1}" ;;
    'declared valueless') __SA_walk __SA_print_valueless "${2:${#1}}" "${3:${#1}}" $'\n' ;;
    'functions nested') for __sa_name in ${__SA_nested-}; do __SA_sort_function "$__sa_name"; done ;;
    'functions exported') for __sa_name in ${2:${#1}} ${3:${#1}}; do __SA_sort_function "${__sa_name##* }"; done ;;
  esac
}

# Succeeds if the record $2, whose head is $1, is missing or that of a plain export. The look for exports has those.
__SA_is_export() { [[ ! $2 || $2 == "$1"$'\ndeclare -x '*=* ]]; }

# One that has been given a value is saved with that. In bash 3.2, `declare` would give it an empty one.
__SA_print_valueless() {
  if [[ $3 ]]; then
    ((BASH_VERSINFO < 4)) || builtin printf '\\builtin %s\n' "${3#* }"
    [[ ${3% *} != *-*x* ]] || builtin printf '\\builtin export %s\n' "$1"
    [[ ${3% *} != *-*r* ]] || builtin printf '\\builtin readonly %s\n' "$1"
  elif ! builtin declare -p "$1" >/dev/null 2>&1; then
    builtin printf '\\builtin unset -n %s\n\\builtin unset -v %s\n' "$1" "$1"
  fi
}

__SA_sort_function() { ! __SA_wins "f:$1" || __sa_functions[${#__sa_functions[@]}]=$1; }

# `unset` alone would follow a reference. bash 3.2 garbles newlines and some other bytes in `declare -p`.
__SA_print_variable() {
  builtin printf '\\builtin unset -n %s\n\\builtin unset -v %s\n' "$1" "$1"
  if ((BASH_VERSINFO[0] > 3)); then builtin declare -p "$1" 2>/dev/null; return 0; fi
  __sa_found=$(builtin declare -p "$1" 2>/dev/null) || return 0
  set -- "$1" "${__sa_found:8:8}"
  set -- "$1" "${2%% *}"
  if [[ $2 == *a* ]]; then
    builtin printf '%s=()\n' "$1"
    eval "for __sa_i in \"\${!$1[@]}\"; do __SA_quote \"\${$1[__sa_i]}\"; builtin printf '$1[%s]=%s\n' \"\$__sa_i\" \"\$__sa_quoted\"; done"
    builtin printf 'declare %s %s\n' "$2" "$1"
  else
    __SA_quote "${!1}"
    builtin printf 'declare %s %s=%s\n' "$2" "$1" "$__sa_quoted"
  fi
}

# These belong to a shell that a person types at, or trace it. `set -a` is saved apart, and -e, -u and pipefail end
# with their command.
__SA_print_option() {
  case $1 in
    on | allexport | errexit | nounset | xtrace | verbose | noexec | onecmd | privileged | extdebug | login_shell | restricted_shell) ;;
    history | histexpand | monitor | notify | emacs | vi | ignoreeof | expand_aliases | pipefail) ;;
    *) if [[ $2 == on ]]; then set -- "$1" -s; else set -- "$1" -u; fi
      __SA_print_setting "option_${1//-/__}" "\\builtin shopt $2 $1 || \\builtin shopt $2 -o $1" ;;
  esac
}
