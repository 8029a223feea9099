# Replaces the file $1 with the output of the code $2, and ends the shell. All data is in positional parameters, so no
# variable of the user's can be in the way, and the producer sees none of ours.

# Follow symlinks. The dot keeps $(...) from dropping newlines that end a name.
\set -- "$1" "$2" '' 0
while [ -L "$1" ]; do
  [ "$4" -lt 40 ] || \__SA_fail "$1 is in a loop of symlinks; remove one of them"
  \set -- "$1" "$2" "$(\__SA_run readlink -n "$1"; \__SA_builtin printf .)" "$(($4 + 1))"
  case $3 in
    (/*) \set -- "${3%.}" "$2" '' "$4" ;;
    (*) \set -- "${1%/*}/${3%.}" "$2" '' "$4" ;;
  esac
done
[ -f "$1" ] || [ ! -e "$1" ] || \__SA_fail "$1 is not a regular file; choose another path"

# $3: a temp file beside the target, whose name fits however long the target's is.
\set -- "$1" "$2" "$(
  \__SA_builtin umask 077
  [ -d "${1%/*}/" ] || \__SA_run mkdir -p "${1%/*}" || \__SA_builtin exit 1
  \__SA_exec mktemp "${1%/*}/.shell-atomic-tmp.XXXXXXXXXX"
)"
[ -n "$3" ] || \__SA_fail "cannot create a file beside $1, which is unchanged; check its directory"

# $4: the producer's status. The bytes go through cat, because a producer may well ignore a full disk. It is not run
# as a condition, where its own `set -e` would be ignored.
\set -- "$1" "$2" "$3" "$(
  {
    {
      (
        \unset -f __SA_builtin __SA_replace __SA_plainly __SA_warn __SA_fail __SA_exec __SA_run
        \eval "\\set --; $2"
      ) 9>&-
      \__SA_builtin printf %s "$?" >&9
    } | { \__SA_run cat >|"$3" || \__SA_builtin printf unwritten >&9; }
  } 9>&1
)"

[ "$4" = 0 ] && \__SA_run mv -f "$3" "$1" || {
  \__SA_run rm -f "$3"
  case $4 in
    ('' | 0 | *unwritten*) \__SA_fail "cannot write $1, which is unchanged; check its disk and its directory" ;;
    (*) \__SA_builtin exit "$4" ;;
  esac
}

# Only age can show that a temp file has no writer. The glob spares the usual call a run of find.
__SA_clear() {
  \set -- "$1" "$1".shell-atomic-tmp.??????????
  [ ! -e "${2-}" ] || \__SA_run find "$1" -maxdepth 1 -type f -name '.shell-atomic-tmp.??????????' -mmin +60 \
    -exec /bin/sh -c 'PATH=/bin:/usr/bin:$0; rm -f "$@"' "${PATH-}" '{}' + 2>/dev/null
}
\__SA_plainly __SA_clear "${1%/*}/"
\__SA_builtin exit 0
