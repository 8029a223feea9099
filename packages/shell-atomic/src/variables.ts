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
 * Defines `__SA_compare`, which adds names to the lists `__sa_changed` and `__sa_gone`, but for those that are
 * excluded here or by a pattern in `__sa_exclude`, where each has a `|` before it.
 */
export function findChanges(d: Dialect, exclude: string[]): string {
  const patterns = [...neverSaved, ...(d.name === 'zsh' ? identity : []), ...exclude]
  return lines(
    d.variables.compare,
    sh`
__SA_saves() {
  case $1 in ${patterns.join(' | ')}) return 1 ;; esac
  [ -z "$__sa_exclude" ] || eval "case \$1 in _$__sa_exclude) return 1 ;; esac"
}
__SA_changed() { ! __SA_saves "$1" || __sa_changed="$__sa_changed $1"; }
__SA_gone() { ! __SA_saves "$1" || __sa_gone="$__sa_gone $1"; }`,
  )
}

/**
 * Defines `__SA_variables`, which sets `__sa_text` to the commands that unset `__sa_gone` and give `__sa_changed`
 * their live values. The lists hold identifiers only, and eval splits them whatever IFS is.
 */
export function emitVariables(d: Dialect): string {
  const { ifWritable, batch } = d.variables
  const command = `${ifWritable}\\${d.builtin}`
  const batched = sh`
  if [ "$#" -gt 3 ]; then
    __sa_text="\${__sa_text}${batch ?? ''}"
    for __sa_name; do
      eval "__SA_quote \"\$$__sa_name\""
      __sa_text+=" \\
$__sa_name=$__sa_quoted"
    done
    __sa_text+=$'\n'
    return 0
  fi`
  return lines(
    d.variables.quote,
    sh`
__SA_unsets() {
  while [ "$#" -gt 0 ]; do
    __sa_text="\${__sa_text}${command} unset -v '$1'
"
    shift
  done
}
__SA_exports() {
  ${batch ? batched : ''}
  while [ "$#" -gt 0 ]; do
    eval "__SA_quote \"\$$1\""
    __sa_text="\${__sa_text}${command} export $1=$__sa_quoted
"
    shift
  done
}
__SA_variables() {
  __sa_text=
  eval "__SA_unsets $__sa_gone; __SA_exports $__sa_changed"
}`,
  )
}
