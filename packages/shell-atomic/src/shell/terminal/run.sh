# DIR/run. Sets $__SA_command, and $__SA_skip to the number of arguments that are not the command's own. One word
# after `--` is shell code; several are a program and its arguments.
__SA_find() {
  __SA_skip=$#
  while :; do
    case $#:${1-} in
      1:--help) __SA_usage; exit 0 ;;
      [01]:*) __SA_usage >&2; exit 64 ;;
      2:--) __SA_command=$2; return ;;
      *:--) __SA_command='"$@"' __SA_skip=$((__SA_skip - $# + 1)); return ;;
      *:--definitions) shift ;;
      *:--cwd | *:--env | *:--marker | *:--exclude) shift 2 ;;
      *) set -- ;;
    esac
  done
}
__SA_usage() {
  echo 'usage: DIR/run [--cwd DIR] [--env NAME[=VALUE]]... [--marker TEXT] [--exclude PATTERN]... [--definitions] -- COMMAND'
}
__SA_find "$@"
case $0 in */*) __SA_dir=${0%/*} ;; *) __SA_dir=. ;; esac
