# A string, and not a function, in which `declare` would make variables local.
__SA_postpone() {
  __SA_quote "$1"
  __sa_postponed=__SA_steps+=$__sa_quoted
}
__SA_link() { __SA_link_with_ln "$@"; }
__SA_files() { __SA_run "$@"; }
__SA_lighten() { :; }
