import { fail, requireShell } from '../basics.js'
import type { Dialect } from '../dialects/index.js'
import { quote } from '../quote.js'
import { lines, sh } from '../sh.js'
import { evaluate } from './ending.js'
import { requireTerminal, runtimeName, stateName } from './layout.js'
import { borrowLocale } from './locale.js'
import { quicken } from './quicken.js'

const usage =
  'usage: DIR/run [--cwd DIR] [--env NAME=VALUE]... [--marker TEXT] [--exclude PATTERN]... [--definitions] -- COMMAND'

/** Older versions lack the second option. */
const quietZsh = sh`\set +aeuvx; \builtin unsetopt warncreateglobal warnnestedvar 2>/dev/null`

/** One condition for the usual case. The code that finds the reason for a refusal is not even parsed until then. */
function checkTerminal(d: Dialect): string {
  const state = `$__SA_dir/${stateName}`
  const usual = sh`
[ ! -L "$__SA_dir" ] && [ -O "$__SA_dir" ] && [ ! -L "${state}" ] && [ -O "${state}" ] &&
  [ -f "${state}/${runtimeName(d.name)}" ]`
  return sh`${quicken(d, usual)} || \eval ${quote(requireTerminal(d, '$__SA_dir'))}`
}

/**
 * Runs `__SA_command` in the terminal at `__SA_dir`. The positional parameters are options, then `--`; `setArguments`
 * turns them into the command's own. Nothing in the directory is loaded before it is known to be ours.
 */
export function runCommand(d: Dialect, setArguments: string): string {
  return lines(
    d.name === 'zsh' ? quietZsh : d.neutral,
    d.muteAliases,
    borrowLocale(d),
    fail(d),
    sh`case $__SA_dir in (/*) ;; (.) __SA_dir=$PWD ;; (*) __SA_dir=\${PWD%/}/\${__SA_dir#./} ;; esac`,
    checkTerminal(d),
    sh`
\. "$__SA_dir/${stateName}/${runtimeName(d.name)}"
case $__SA_command in (*__sa_*) \. "$__SA_dir/${stateName}/rename" ;; esac
\__SA_begin "$__SA_dir/${stateName}" "$@" ||
  \__SA_fail "the terminal in $__SA_dir is gone or damaged; dispose of it and run its init script"`,
    setArguments,
    evaluate(d),
  )
}

/** Sets `__SA_command` and `__SA_skip`. One word after `--` is shell code; several are a program and its arguments. */
function findCommand(d: Dialect): string {
  return sh`
__SA_find() {
  __SA_skip=$#
  while :; do
    case $#:\${1-} in
      1:--help) ${d.builtin} echo '${usage}'; exit 0 ;;
      [01]:*) ${d.builtin} echo '${usage}' >&2; exit 64 ;;
      2:--) __SA_command=$2; return ;;
      *:--) __SA_command='"$@"' __SA_skip=$((__SA_skip - $# + 1)); return ;;
      *:--definitions) shift ;;
      *:--cwd | *:--env | *:--marker | *:--exclude) shift 2 ;;
      *) set -- ;;
    esac
  done
}
__SA_find "$@"`
}

/** DIR/run, but for its `#!` line. */
export function runFile(d: Dialect): string {
  return lines(
    '# shell-atomic run 1',
    requireShell(d),
    findCommand(d),
    sh`case $0 in */*) __SA_dir=\${0%/*} ;; *) __SA_dir=. ;; esac`,
    '{',
    runCommand(d, sh`\shift "$__SA_skip"`),
    '}',
  )
}
