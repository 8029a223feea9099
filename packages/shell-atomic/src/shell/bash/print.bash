# Runs none of the text.
__SA_parses() (
  builtin shopt -s extglob
  eval "set -n; __SA_probe() { :
$1
}"
) >/dev/null 2>&1

# Adds to $__sa_defined the code that gives these functions their present text, or removes them. What bash is known to
# print wrongly is checked, by halves until the function at fault is found.
__SA_add_functions() {
  local IFS=' ' __sa_body __sa_shared
  __sa_body=$(builtin declare -f -- "$@"; builtin printf '\n#'; builtin declare -Fx)
  __sa_shared=${__sa_body##*$'\n#'}$'\n' __sa_body=${__sa_body%$'\n#'*}
  if (($# == 1)); then
    [[ $__sa_body != *'<<'* && $__sa_body != *coproc* ]] || __SA_is_readable "$1" "$__sa_body" || return 0
  elif ! __SA_parses "$__sa_body"; then
    __SA_add_functions "${@:1:$# / 2}"
    __SA_add_functions "${@:$# / 2 + 1}"
    return 0
  fi
  builtin printf -v __sa_quoted ' %q' "$@"
  __sa_defined+="\\builtin unset -f --$__sa_quoted"$'\n'$__sa_body$'\n'
  [[ $__sa_shared == $'\n' ]] || for __sa_name; do
    builtin printf -v __sa_quoted %q "$__sa_name"
    [[ $__sa_shared != *" $__sa_name"$'\n'* ]] || __sa_defined+="\\builtin export -f -- $__sa_quoted"$'\n'
  done
  [[ ! $__sa_definitions || $__sa_body != *'function '* ]] || __sa_defined+=$(__SA_print_nested "$__sa_body")$'\n'
}

# Before 5.1, bash records where a function was parsed and not where it was defined. The functions that others define
# must then be compared by their text: this prints the code that adds their names to $__SA_nested.
__SA_print_nested() {
  ((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] < 501)) || return 0
  builtin printf '%s\n' "$1" | __SA_run sed -n "s/^.*function \([^ ']*\) () \$/__SA_nested+=\$'\\\\n''\1'/p"
}

# In POSIX mode the word `alias` is missing, but the value always follows the first `=`.
__SA_print_aliases() {
  for __sa_name; do
    if builtin alias -- "$__sa_name" >/dev/null 2>&1; then
      builtin printf '\\builtin alias -- %q=' "$__sa_name"
      if ((BASH_VERSINFO[0] > 3)); then
        __SA_quote "${BASH_ALIASES[$__sa_name]}"
      else
        __sa_quoted=$(builtin alias -- "$__sa_name")
        __sa_quoted=${__sa_quoted#*=}
      fi
      builtin printf '%s\n' "$__sa_quoted"
    else
      builtin printf '\\builtin unalias -- %q\n' "$__sa_name"
    fi
  done
}

__SA_compile() { :; }
