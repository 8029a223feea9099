__SA_quote() { builtin setopt localoptions nomultibyte; __sa_quoted=${(qqqq)1} }

# Compares the latest look with the one in $__sa_was.
__SA_compare() {
  local __sa_name __sa_value
  local -A __sa_olds
  eval "__sa_olds=($__sa_was)"
  for __sa_name __sa_value in "$__sa_pairs[@]"; do
    [[ $+__sa_olds[$__sa_name] == 1 && $__sa_olds[$__sa_name] == "$__sa_value" ]] ||
      __SA_changed $__sa_name "$__sa_olds[$__sa_name]"
  done
  for __sa_name in ${${(k)__sa_olds}:|__sa_array}; do __SA_gone $__sa_name; done
}

# Touching a readonly variable would end the whole step.
__SA_add_unset() { __sa_text+="[[ \${(t)$1-} == *-readonly* ]] || \\builtin unset -v '$1'"$'\n' }
__SA_add_export() { __sa_text+="[[ \${(t)${1%%=*}-} == *-readonly* ]] || \\builtin export $1"$'\n' }
