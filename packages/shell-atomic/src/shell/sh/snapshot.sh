# dash and ash cannot print a function. An alias's command may fail, which must not end a shell under `set -e`.
__SA_print_definitions() { command printf '{\n%s\n\\:\n} || \\:\n' "$__sa_aliases"; }

__SA_print_safe_options() {
  eval "set -- $__sa_options"
  for __sa_name; do command printf '\\command set -o %s\n' "$__sa_name"; done
}
