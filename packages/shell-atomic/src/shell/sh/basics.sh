__SA_builtin() { \command "$@"; }
# A bash would hand its exported functions to a compaction, which would take them for part of the base.
__SA_replace() { \exec ${BASH_VERSINFO+-c} "$@"; }
__SA_plainly() { \set +aefuvxC; "$@"; }
