# The added newline forces the $'...' form: the other leaves ~ bare in bash 3.2, where ${v//a/b} is quadratic.
__SA_quote() {
  builtin printf -v __sa_quoted %q "$1"$'\n'
  __sa_quoted=${__sa_quoted%???}\'
}

# Compares the latest look with the one in $__sa_was. compgen sorts its names, so one pass finds every difference.
__SA_compare() {
  local __sa_i=0 __sa_list='' __sa_olds
  eval "$__sa_was"
  if [[ $__sa_list == "$__sa_names" ]]; then
    for __sa_name in "${__sa_array[@]}"; do [[ =${!__sa_name} == "$1" ]] || __SA_changed "$__sa_name" "${1#=}"; shift; done
    return 0
  fi
  case ${IFS-} in $' \t\n') __sa_olds=($__sa_list) ;; *) eval "__sa_olds=($__sa_list)" ;; esac
  for __sa_name in "${__sa_array[@]}"; do
    until [[ ${__sa_olds[__sa_i++]}$1 == $__sa_name="${!__sa_name}" ]]; do
      [[ $__sa_list == *$'\t'$__sa_name$'\t'* ]] || { __SA_changed "$__sa_name" ''; ((__sa_i--)); continue 2; }
      [[ ${__sa_olds[__sa_i - 1]} != "$__sa_name" ]] || { __SA_changed "$__sa_name" "${1#=}"; break; }
      __SA_gone "${__sa_olds[__sa_i - 1]}"
      shift
    done
    shift
  done
  while ((__sa_i < ${#__sa_olds[@]})); do __SA_gone "${__sa_olds[__sa_i]}"; ((++__sa_i)); done
}

__SA_add_unset() { __sa_text+="\\builtin unset -v '$1'"$'\n'; }
__SA_add_export() { __sa_text+="\\builtin export $1"$'\n'; }
