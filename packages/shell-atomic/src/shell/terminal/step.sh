# A step is the commands in $__sa_text, and the assignments in $__sa_facts that a reader needs before it runs them.
__sa_text='' __sa_facts='' __sa_won=''

__SA_add_fact() {
  __SA_quote "$2"
  __sa_facts="$__sa_facts $1=$__sa_quoted"
}
__SA_add_directory() { __SA_add_fact __SA_cwd "$1"; __SA_add_fact __SA_oldpwd "$2"; }

# Prints step $__sa_at. The number comes last, and in a form that older code, which would apply only a part of the
# step, takes for damage.
__SA_print_step() {
  __SA_postpone "$__sa_text"
  __SA_builtin printf '%s\n' '# shell-atomic step 3' "$__sa_postponed$__sa_facts" \
    "__SA_touched=\$__SA_touched'$__sa_gone$__sa_changed' __SA_at=3:$__sa_at"
}

# An excluded value is lost, unless a host listens.
__SA_warn_withheld() {
  [ -z "$1" ] || [ -n "${__SA_channel-}" ] || __SA_warn "excluded, so later commands will not have the value given here:$1"
}
