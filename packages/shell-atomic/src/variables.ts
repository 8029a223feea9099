import type { Dialect } from './dialects/index.js'
import { lines, sh } from './sh.js'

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

/** Runs `body` for each `__sa_name` in a list. It holds identifiers only, and eval splits them whatever IFS is. */
export function eachName(list: string, body: string): string {
  return sh`
eval "set -- $${list}"
for __sa_name; do
  ${body}
done`
}

/**
 * Sets `__sa_text` to the commands that unset `__sa_gone` and give `__sa_changed` their live values. A whole
 * environment is quicker to restore as one command, and a few variables as one each.
 */
export function emitVariables(d: Dialect, amount: 'few' | 'whole'): string {
  const { ifWritable, batch, quoteNamed } = d.variables
  const addCommand = (words: string): string =>
    `__sa_text="\${__sa_text}${ifWritable}\\${d.builtin} ${words}\n"`
  const assignment = '$__sa_name=$__sa_quoted'
  const oneEach = eachName('__sa_changed', lines(quoteNamed, addCommand(`export ${assignment}`)))
  const allInOne = sh`
if [ -n "$__sa_changed" ]; then
  __sa_text+="${batch ?? ''}"
  ${eachName('__sa_changed', lines(quoteNamed, `__sa_text+=" ${assignment}"`))}
  __sa_text+=$'\n'
fi`
  return lines(
    '__sa_text=',
    eachName('__sa_gone', addCommand("unset -v '$__sa_name'")),
    batch && amount === 'whole' ? allInOne : oneEach,
  )
}
