# Sets $__sa_now to an `export` command for each export.
__SA_look() { __sa_now=$(\__SA_dump); }

# Where sh is bash, as on macOS, `export -p` may print names and values that do not parse back.
__SA_dump() {
  [ -n "${BASH_VERSINFO-}" ] || { export -p; return 0; }
  builtin shopt -s extglob
  eval "__sa_names=($(\builtin compgen -e -X '@([0-9]*|*[!0-9_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ]*)'))"
  eval 'for __sa_name in "${__sa_names[@]}"; do \builtin printf "export %s=%q\n" "$__sa_name" "=${!__sa_name}"; done'
}

# Calls $1 with each NAME=value of the look $2. A value may hold lines that look like exports, so only the shell's own
# parser can split it.
__SA_each() {
  command alias export="$1"
  command eval "$2"
  command unalias export
}
__SA_drop() { case $1 in *=*) command unset -v "${1%%=*}" 2>/dev/null ;; esac; }
