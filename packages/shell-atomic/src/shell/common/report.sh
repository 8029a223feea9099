__SA_warn() { \__SA_builtin printf 'shell-atomic: %s\n' "$1" >&2; }
__SA_fail() { \__SA_warn "$1"; \__SA_builtin exit 126; }
