# Prints, for each alias, $1, its name and a newline if $1 is not empty, and then the command that makes it. Lines only
# suggest names: `alias NAME` fails for a false one. dash and ash take `--` for a name, complain and go on; bash needs
# it before a name such as `-`. This is parsed while the user's aliases are live.
__SA_list_aliases() (
  \set -f
  IFS='
'
  for __sa_name in $(\command alias); do
    __sa_name=${__sa_name%%=*}
    __sa_name=${__sa_name#\'}
    case $__sa_name in (trap | *[!]A-Za-z0-9_.,:+%@?![-]*) \continue ;; esac
    { \command alias "$__sa_name" || \command alias -- "$__sa_name"; } >/dev/null 2>&1 || \continue
    [ -z "$1" ] || \command printf '%s%s\n' "$1" "$__sa_name"
    \command printf '2>/dev/null \\command alias -- '
    \command alias -- "$__sa_name" 2>/dev/null
  done
)
