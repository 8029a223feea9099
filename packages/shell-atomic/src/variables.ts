import type { Dialect } from './dialects/index.js'
import { eachName, lines, sh } from './sh.js'

/** Variables that describe one shell process, or whose assignment does more than store a value. */
const neverSaved = [
  ...[
    '_',
    '__sa_*',
    '__SA_*',
    'PWD',
    'OLDPWD',
    'SHLVL',
    'IFS',
    'OPTIND',
    'LINENO',
    'RANDOM',
    'SRANDOM',
    'SECONDS',
  ],
  ...['EPOCHSECONDS', 'EPOCHREALTIME', 'PPID', 'BASHPID', 'BASHOPTS', 'SHELLOPTS', 'BASH_VERSINFO'],
]

/** Assigning one of these makes zsh change its user or group. */
const identity = ['UID', 'EUID', 'GID', 'EGID', 'USERNAME']

/**
 * Adds the names that differ between two looks to the lists `__sa_changed` and `__sa_gone`, but for those that are
 * excluded here or by a pattern in `__sa_exclude`, where each has a `|` before it.
 */
export function findChanges(d: Dialect, exclude: string[]): string {
  const patterns = [...neverSaved, ...(d.name === 'zsh' ? identity : []), ...exclude]
  return sh`
__SA_saves() {
  case $1 in ${patterns.join('|')}) return 1 ;; esac
  [ -z "$__sa_exclude" ] || eval "case \$1 in _$__sa_exclude) return 1 ;; esac"
}
__SA_changed() { ! __SA_saves "$1" || __sa_changed="$__sa_changed $1"; }
__SA_gone() { ! __SA_saves "$1" || __sa_gone="$__sa_gone $1"; }
${d.variables.compare}`
}

/** Adds a stored command to `__sa_text`, for the variable that `__sa_name` names. */
function addCommand(d: Dialect, words: string): string {
  return `__sa_text="\${__sa_text}${d.variables.ifWritable}\\${d.builtin} ${words}\n"`
}

/** One command for all is quicker to restore, where the shell has one that goes on past a readonly variable. */
function addExports(d: Dialect): string {
  const { batch, quoteNamed } = d.variables
  const assignment = '$__sa_name=$__sa_quoted'
  if (!batch) return eachName('__sa_changed', lines(quoteNamed, addCommand(d, `export ${assignment}`)))
  return sh`
if [ -n "$__sa_changed" ]; then
  __sa_text+="${batch}"
  ${eachName('__sa_changed', lines(quoteNamed, `__sa_text+=" ${assignment}"`))}
  __sa_text+=$'\n'
fi`
}

/** Sets `__sa_text` to the commands that unset `__sa_gone` and give `__sa_changed` their live values. */
export function emitVariables(d: Dialect): string {
  return lines('__sa_text=', eachName('__sa_gone', addCommand(d, "unset -v '$__sa_name'")), addExports(d))
}
