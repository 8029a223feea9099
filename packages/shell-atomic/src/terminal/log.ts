// The log of a terminal. Deltas 1..N exist without a gap, each whole or else an empty tombstone; no number is ever
// freed. Checkpoint M holds the state after delta M, and is in place before any delta up to M becomes a tombstone.
import { execTool, loadZshTools, scope } from '../basics.js'
import type { Dialect } from '../dialects/index.js'
import { sh } from '../sh.js'
import { printDelta } from './step.js'

/** A restore starts over only when a checkpoint has overtaken it, so this many attempts mean damage. */
const attempts = 200

/**
 * Loads the steps, or else returns 1. Afterwards `eval "$__SA_steps"` applies the state as of delta `__sa_at`. That
 * state has definitions if `__SA_defines` is not empty, and is in `__SA_cwd`. With `__SA_compacting` set, the names of
 * its variables, unset ones too, are in `__SA_touched`.
 *
 * Any checkpoint will do whose deltas are all still there. One may vanish before it is loaded, which bash 3.2 as sh
 * survives only outside its POSIX mode.
 */
export function readLog(d: Dialect): string {
  const source = d.name === 'sh' ? 'command .' : '.'
  const posixMode = (flag: string): string =>
    d.name === 'sh' ? sh`[ -z "\${BASH_VERSINFO-}" ] || set ${flag} posix` : ''
  const read = sh`
${d.name === 'zsh' ? 'setopt nullglob' : posixMode('+o')}
__sa_attempt=0
while [ "$((__sa_attempt += 1))" != ${attempts} ]; do
  for __sa_file in "$__sa_state"/checkpoints/*; do
    __SA_touched='' __SA_defines='' __SA_at='' __SA_steps='' __sa_at=\${__sa_file##*/}
    case $__sa_at in *[!0-9]*) continue ;; esac
    while ${source} "$__sa_file" && [ "$__SA_at" = "$__sa_at" ]; do
      __sa_file=$__sa_state/log/$((__sa_at += 1))
      [ -e "$__sa_file" ] || break 3
    done
  done
done 2>/dev/null
${posixMode('-o')}`
  return sh`
${scope(d, read)}
__sa_at=\${__SA_at-}
[ "$__sa_attempt" != ${attempts} ] && [ -d "$__sa_temp" ] || return 1`
}

/** Writes the step to `__sa_file` and links that into the log. The status is 75 if the file cannot be created. */
function link(d: Dialect): string {
  const target = '"$__sa_state/log/$__sa_at"'
  const withProgram = sh`
(
  ${d.builtin} umask 077
  set -C
  { ${printDelta(d)} || ${d.builtin} exit 1; } >"$__sa_file" || ${d.builtin} exit 75
  set -- ln "$__sa_file" ${target}
  ${execTool(d)}
)`
  if (d.name !== 'zsh') return withProgram
  return sh`
() {
  ${loadZshTools} || { ${withProgram}; return $?; }
  builtin sysopen -w -o creat,excl,cloexec -m 600 -u __sa_fd "$__sa_file" || return 75
  {
    builtin zf_chmod 600 "$__sa_file" && ${printDelta(d)} >&$__sa_fd && builtin zf_ln "$__sa_file" ${target}
  } always {
    exec {__sa_fd}>&-
  }
}`
}

/**
 * Publishes the composed step under the next free number and leaves that in `__sa_at`, or else returns 1.
 *
 * A temp file is named for the number that it competes for and is removed only once that number is taken. So if a
 * name is ever used twice, neither user can link it, and it needs no random part and no `rm`: ln is the only program
 * that a change runs.
 */
export function appendDelta(d: Dialect): string {
  return sh`
while :; do
  __sa_at=$((__sa_at + 1)) __sa_attempt=0
  until [ -e "$__sa_state/log/$__sa_at" ]; do
    __sa_file=$__sa_temp/$__sa_at.$((__sa_attempt += 1))
    [ ! -e "$__sa_file" ] || continue
    ${link(d)} 2>/dev/null && break 2
    [ "$?" = 75 ] && [ -e "$__sa_file" ] || [ -e "$__sa_state/log/$__sa_at" ] || return 1
  done
done`
}
