# Succeeds if $1 is a snapshot for the dialect $2. It leaves no variable or function behind, and does not fork.
__SA_accepts() {
  \unset -f __SA_accepts
  if [ ! -f "$1" ] || [ ! -r "$1" ]; then
    \set -- "cannot read the snapshot $1; capture one first"
  else
    IFS='' \read -r __sa_header <"$1" || \:
    \set -- "$1" "$2" "$__sa_header"
    \unset __sa_header
    case $3 in
      ("# shell-atomic snapshot 1 $2") \return 0 ;;
      ('# shell-atomic snapshot 1 '*) \set -- "$1 is a snapshot of ${3##* }, not of $2; capture it again with $2" ;;
      ('# shell-atomic snapshot '*) \set -- "$1 is in the format of another version; capture it again" ;;
      (*) \set -- "$1 is not a snapshot; check the path" ;;
    esac
  fi
  \printf 'shell-atomic: %s\n' "$1" >&2
  \return 126
}
