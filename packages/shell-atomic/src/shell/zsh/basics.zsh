__SA_builtin() { \builtin "$@"; }
__SA_replace() { \exec -c "$@"; }
__SA_plainly() { \builtin emulate -LR zsh; \builtin setopt noaliases nullglob; "$@"; }
