# Ends what a host's shells have started, each of which leads a session. The arguments are a function and its own.

# Prints the id, parent, group, session and name of each living process. With ps, the group stands in for the session.
table() {
  if [ -r /proc/self/stat ]; then
    cat /proc/[0-9]*/stat | sed -n 's/ (\(.*\)) [^Z] \([0-9]* [0-9]* [0-9]*\) .*/ \2 \1/p'
  else
    ps -A -o state= -o pid= -o ppid= -o pgid= -o pgid= -o comm= | sed -n 's/^ *[^Z ][^ ]*//p'
  fi
}

# family SHELL IDS: prints the rows of that shell's session, of those processes, and of all their descendants.
family() {
  table | awk -v shell="$1" -v ids=" $2 " '
    { row[NR] = $0; id[NR] = $1; parent[$1] = $2; if ($4 == shell || index(ids, " " $1 " ")) root[$1] }
    END { for (i = 1; i <= NR; i++) { for (p = id[i]; p > 1 && !(p in root); ) p = parent[p]; if (p in root) print row[i] } }'
}
ids() { awk "$1"' { printf "%s ", $1 }'; }
await() { while [ "$1" != 0 ] && [ -n "$(family "$2" "$3")" ]; do sleep 0.05; set -- "$(($1 - 1))" "$2" "$3"; done; }

# destroy SHELL IDS: prints that family, and kills it.
destroy() {
  kill -s STOP -- "-$1"
  family "$@"
  for id in $(family "$@" | ids) "-$1"; do kill -s KILL -- "$id"; done
}

# The group is signalled first and at once, or the shell could go on to its next line when its program ends. A shell runs
# a trap only once its program has ended, so those that ignore SIGTERM are killed after 1 s, and the shell 3 s later. Ours
# takes SIGVTALRM for SIGTERM, which the command may have trapped.
terminate() {
  rows=$(family "$1")
  programs=$(echo "$rows" | ids "\$1 != $1") others=$(echo "$rows" | ids "\$3 != $1")
  for id in "-$1" $others; do kill -s TERM -- "$id"; kill -s CONT -- "$id"; done
  await 20 none "$1 $programs"
  programs=$(family none "$programs" | ids)
  [ -z "$programs" ] || kill -s VTALRM "$1"
  for id in $programs; do kill -s KILL "$id"; done
  await 60 none "$1"
  destroy "$1" "$programs"
  await 20 "$1" "$programs"
}

# Outlives the host, and then removes the directory $1. The host writes a line whenever its shells or the process groups
# of its background jobs change: `SHELLS:JOBS`. Its end, however it comes, ends the input.
watch() {
  last=:
  while read -r line; do last=$line; done
  for id in ${last#*:}; do kill -s HUP -- "-$id"; done
  for id in ${last%:*}; do terminate "$id" & done
  wait
  [ -z "$1" ] || rm -rf "$1"
}
"$@"
