__SA_builtin() { \builtin "$@"; }
__SA_replace() { \exec -c "$@"; }
__SA_plainly() { \set +aefuvxC; \builtin shopt -u failglob nocasematch nullglob; "$@"; }
