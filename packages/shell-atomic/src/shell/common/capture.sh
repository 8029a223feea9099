# Hands write.sh the snapshot for the file $1.
__SA_compare
__SA_compose
__SA_snapshot "$__sa_text"
set -- "$1" 'printf "%s\n" "$__sa_snapshot"'
unset -f printf 2>/dev/null
