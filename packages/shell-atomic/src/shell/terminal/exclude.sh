# A call brings patterns that the terminal lacks, in $__sa_wanted. A delta adds them for good, and a checkpoint then
# drops the values that they match. Until one has, each command that reads that delta makes one itself.
__SA_scrub() {
  __SA_include save || return 1
  __sa_rest=$__sa_wanted __sa_new=
  while [ -n "$__sa_rest" ]; do
    case "$__SA_excluded|" in *"|${__sa_rest##*|}|"*) ;; *) __sa_new="|${__sa_rest##*|}$__sa_new" ;; esac
    __sa_rest=${__sa_rest%|*}
  done
  if [ -n "$__sa_new" ]; then
    __sa_facts=" __SA_excluded=\$__SA_excluded'$__sa_new' __SA_unscrubbed=1"
    __SA_append && __SA_unscrubbed=1 || __SA_fail "cannot write to the terminal in $__SA_dir, so nothing was run; check its disk"
  fi
  for __sa_round in 1 2 3 4 5 6 7 8; do
    [ -n "$__SA_unscrubbed" ] || return 0
    __SA_checkpoint
    __SA_read || return 1
  done
  __SA_fail "cannot remove excluded values from the terminal in $__SA_dir, so nothing was run; check its disk"
}
case $__SA_unscrubbed:$__SA_excluded in ":$__sa_wanted") ;; *) __SA_plainly __SA_scrub || return 1 ;; esac

# init adds patterns by a call that has no command to run.
[ -z "${__SA_only_exclude-}" ] || exit 0
