# Sets $__sa_now to a string that differs whenever the exports do. Only the scalar of a tied pair such as PATH and path
# is exported, and setting it sets both.
__SA_look() {
  builtin emulate -LR zsh
  __sa_array=(${(ko)parameters[(R)(scalar|integer|float)*-export*]})
  __sa_values=('"$'${^__sa_array}'"')
  eval '__sa_values=(' $__sa_values ')'
  __sa_pairs=("${(@)__sa_array:^__sa_values}")
  __sa_now=${(j: :)${(@qqqq)__sa_pairs}}
}
