import { fail, tools } from './basics.js'
import { type Dialect, dialectOf } from './dialects/index.js'
import { checkOptions, checkPath, checkText, invalid, type Shell, type Text } from './options.js'
import { quote } from './quote.js'
import { lines, sh, subshell } from './sh.js'

export interface AtomicWriteOptions {
  /** The shell that will run the script. */
  shell: Shell
  /** The file to replace. Missing parent directories are created. */
  path: Text
  /** Shell code whose standard output becomes the file, if it exits with 0. */
  from: Text
}

const tempPrefix = '.shell-atomic-tmp.'
const orphanMinutes = 60

// These steps keep their data in positional parameters, so no variable of the user's can be in the way, and the
// producer sees none of ours. $1 is the target, $2 the producer and $3 the temp file.

/** Afterwards $1 is no symlink. The dot keeps `$(...)` from dropping newlines that end a name. */
function followLinks(d: Dialect): string {
  return sh`
\set -- "$1" "$2" '' 0
while [ -L "$1" ]; do
  [ "$4" -lt 40 ] || \__SA_fail "$1 is in a loop of symlinks; remove one of them"
  \set -- "$1" "$2" "$(\__SA_run readlink -n "$1"; ${d.builtin} printf .)" "$(($4 + 1))"
  case $3 in
    (/*) \set -- "\${3%.}" "$2" '' "$4" ;;
    (*) \set -- "\${1%/*}/\${3%.}" "$2" '' "$4" ;;
  esac
done
[ -f "$1" ] || [ ! -e "$1" ] || \__SA_fail "$1 is not a regular file; choose another path"`
}

/** The temp file sits beside the target, and its name fits however long the target's is. */
function createTemp(d: Dialect): string {
  return sh`
\set -- "$1" "$2" "$(
  ${d.builtin} umask 077
  [ -d "\${1%/*}/" ] || \__SA_run mkdir -p "\${1%/*}" || ${d.builtin} exit
  \__SA_exec mktemp "\${1%/*}/${tempPrefix}XXXXXXXXXX"
)"
[ -n "$3" ] || \__SA_fail "cannot create a file beside $1, which is unchanged; check its directory"`
}

/**
 * Leaves the producer's status in $4. The bytes go through cat, because a producer may well ignore a full disk.
 * It is not run as a condition, where its own `set -e` would be ignored.
 */
function produce(d: Dialect): string {
  return sh`
\set -- "$1" "$2" "$3" "$(
  {
    {
      (\unset -f __SA_exec __SA_run __SA_fail; \eval "\\set --; $2") 9>&-
      ${d.builtin} printf %s "$?" >&9
    } | { \__SA_run cat >|"$3" || ${d.builtin} printf unwritten >&9; }
  } 9>&1
)"`
}

function commit(d: Dialect): string {
  return sh`
[ "$4" = 0 ] && \__SA_run mv -f "$3" "$1" || {
  \__SA_run rm -f "$3"
  case $4 in
    ('' | 0 | *unwritten*) \__SA_fail "cannot write $1, which is unchanged; check its disk and its directory" ;;
    (*) ${d.builtin} exit "$4" ;;
  esac
}`
}

/** Only age can show that a temp file has no writer. The glob spares the usual call a run of find. */
function clearOrphans(d: Dialect): string {
  return sh`
${d.neutral}
\set -- "\${1%/*}/" "\${1%/*}"/${tempPrefix}??????????
[ ! -e "\${2-}" ] ||
  \__SA_run find "$1" -maxdepth 1 -type f -name '${tempPrefix}??????????' -mmin +${orphanMinutes} \
    -exec /bin/sh -c 'PATH=/bin:/usr/bin:$0; rm -f "$@"' "\${PATH-}" '{}' + 2>/dev/null
${d.builtin} exit 0`
}

/** Publishes the output of the code in $2 at the path in $1, and ends the shell. Needs `fail` and `tools`. */
export function publish(d: Dialect): string {
  return lines(followLinks(d), createTemp(d), produce(d), commit(d), clearOrphans(d))
}

/**
 * Returns a script that replaces `path` with the output of `from`, whole or not at all. Its status is 0, the
 * producer's if that failed, or 126 if the file could not be written.
 */
export function atomicWriteScript(options: AtomicWriteOptions): string {
  checkOptions(options, ['shell', 'path', 'from'])
  const d = dialectOf(options.shell)
  const path = checkPath('path', options.path)
  const from = checkText('from', options.from)
  if (from.length === 0) throw invalid('from', 'a command', from)
  return subshell('\\set +e', `\\set -- ${quote(path)} ${quote(from)}`, fail(d), tools(d), publish(d))
}
