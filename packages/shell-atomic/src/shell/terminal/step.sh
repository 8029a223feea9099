# A step is the commands in $__sa_text, and the assignments in $__sa_facts that a reader needs before it runs them.
__sa_text='' __sa_facts='' __sa_before='' __sa_after=''

__SA_add_fact() {
  __SA_quote "$2"
  __sa_facts="$__sa_facts $1=$__sa_quoted"
}
__SA_add_directory() { __SA_add_fact __SA_cwd "$1"; __SA_add_fact __SA_oldpwd "$2"; }

# Prints step $__sa_at with the commands $1 and the further facts $2. The number comes last, and in a form that the
# code of version 1 takes for damage: it would apply only a part of this step.
__SA_print_step() {
  __SA_postpone "$1"
  __SA_builtin printf '%s\n' '# shell-atomic step 2' "$__sa_postponed$__sa_facts$2" \
    "__SA_touched=\$__SA_touched'$__sa_gone$__sa_changed' __SA_at=2:$__sa_at"
}

# Only a delta that lands after others which its command did not see has lists to merge.
__SA_print_delta() {
  if [ -n "$__sa_before" ] && [ "$__sa_at" != "$((__sa_seen + 1))" ]; then
    __SA_print_step "$__sa_before$__sa_text$__sa_after" ' __SA_merges=1'
  else
    __SA_print_step "$__sa_text" ''
  fi
}

__SA_warn_withheld() {
  [ -z "$1" ] || __SA_warn "excluded, so later commands will not have the value given here:$1"
}
