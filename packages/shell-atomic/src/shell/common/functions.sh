# Succeeds if $2, the text of the function $1, can be read back. Otherwise it would spoil those saved with it.
__SA_is_readable() {
  __SA_parses "$2" && return 0
  __SA_warn "function $1 is left out: this shell prints it in a form that it cannot read back"
  return 1
}
