# Replaces the process with a tool. The user's functions, aliases and PATH play no part, unless the system keeps the
# tool in neither /bin nor /usr/bin.
__SA_exec() {
  __sa_tool=$1
  \shift
  [ ! -x "/bin/$__sa_tool" ] || \__SA_replace "/bin/$__sa_tool" "$@"
  [ ! -x "/usr/bin/$__sa_tool" ] || \__SA_replace "/usr/bin/$__sa_tool" "$@"
  \unset -f "$__sa_tool" 2>/dev/null
  PATH=${__sa_path-$PATH}
  \__SA_replace "$__sa_tool" "$@"
}
__SA_run() (\__SA_exec "$@")
