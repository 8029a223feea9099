__SA_builtin() { \command "$@"; }
__SA_replace() { \exec "$@"; }
__SA_plainly() { \set +aefuvxC; "$@"; }
