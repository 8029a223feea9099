# Sets $__sa_snapshot to the text of a snapshot: functions, aliases, the commands in $1, and the safe options.
# Under `set -e`, a readonly variable would end bash even in a condition. The test for that option is no `case`, which
# under a restored nocasematch would take -E for -e.
__SA_snapshot() {
  __sa_snapshot="# shell-atomic snapshot 1 $__sa_dialect
$(__SA_print_definitions)
{
__sa_flags=\$-
\\set +e
$1$(__SA_print_safe_options)
[ \"\${__sa_flags#*e}\" = \"\$__sa_flags\" ] || \\set -e
\\unset __sa_flags
} 2>/dev/null"
  __SA_parses "$__sa_snapshot" ||
    __SA_fail 'the snapshot does not parse, so nothing was written; look for a function that this shell prints wrongly'
}

# Every export differs from an empty look.
__sa_was=
__SA_look
