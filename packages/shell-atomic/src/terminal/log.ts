// The log of a terminal. Deltas 1..N exist without a gap, each whole or else an empty tombstone; no number is ever
// freed. Checkpoint M holds the state after delta M, and is in place before any delta up to M becomes a tombstone.
//
// Both kinds of file are steps: loading one only defines a function, adds its name to `__SA_steps` and sets a few
// more variables, so a reader has all of its steps before it applies one, and can start over.
import type { Dialect } from '../dialects/index.js'
import { sh } from '../sh.js'

const stepHeader = '# shell-atomic step 1'

/** A restore starts over only when a checkpoint has overtaken it, so this many attempts mean damage. */
const attempts = 200

/** Defines `__SA_checkpoints`, which sets `__sa_newest`, or empties it. */
const findCheckpoints = sh`
__SA_checkpoints() {
  __sa_newest=''
  for __sa_file in "$__sa_state"/checkpoints/*; do
    __sa_file=\${__sa_file##*/}
    case $__sa_file in *[!0-9]*) continue ;; esac
    [ "$__sa_file" -lt "\${__sa_newest:-0}" ] || __sa_newest=$__sa_file
  done
}`

/**
 * Defines `__SA_read`, after which `eval "$__SA_steps"` applies the state as of delta `__sa_at`. That state touches
 * the variables in `__SA_touched`, has definitions if `__SA_defines` is not empty, and is in `__SA_cwd`.
 * A checkpoint may vanish before it is loaded, which bash 3.2 as sh survives only outside its POSIX mode.
 */
export function readLog(d: Dialect): string {
  const source = d.name === 'sh' ? 'command .' : '.'
  const posixMode = (flag: string): string =>
    d.name === 'sh' ? sh`[ -z "\${BASH_VERSINFO-}" ] || set ${flag} posix` : ''
  return sh`
${findCheckpoints}
__SA_chain() {
  __SA_checkpoints
  __SA_touched='' __SA_defines='' __SA_at='' __SA_steps='' __sa_at=$__sa_newest __sa_file=$__sa_state/checkpoints/$__sa_newest
  while ${source} "$__sa_file" && [ "$__SA_at" = "\${__sa_at:-none}" ]; do
    __sa_file=$__sa_state/log/$((__sa_at + 1))
    [ -e "$__sa_file" ] || { [ -d "$__sa_temp" ]; return; }
    __sa_at=$((__sa_at + 1))
  done
  return 1
}
__SA_read() {
  ${d.name === 'zsh' ? `${d.scoped}; setopt nullglob` : ''}${posixMode('+o')}
  __sa_attempt=0
  until __SA_chain 2>/dev/null; do
    [ "$((__sa_attempt += 1))" -lt ${attempts} ] ||
      __SA_fail "the terminal in \${__sa_state%/*} is gone or damaged; dispose of it and run its init script"
  done
  ${posixMode('-o')}
}`
}

/**
 * Defines `__SA_compose DEFINITIONS CWD OLDPWD`, which wraps `__sa_text` and its arguments up as a step, and
 * `__SA_print N`, which prints that as step N. The number comes last, so a step that has set it was
 * read whole, even if it was being emptied.
 */
export function writeStep(d: Dialect): string {
  return sh`
__SA_compose() {
  __sa_facts="__SA_touched=\$__SA_touched'$__sa_gone$__sa_changed'"
  if [ -n "$1" ]; then
    __SA_quote "$1"
    __sa_facts="$__sa_facts __SA_defines=1" __sa_text="$__sa_text\\__SA_define $__sa_quoted
"
  fi
  [ -n "$2" ] || return 0
  __SA_quote "$2"
  __sa_facts="$__sa_facts __SA_cwd=$__sa_quoted"
  __SA_quote "$3"
  __sa_facts="$__sa_facts __SA_oldpwd=$__sa_quoted"
}
__SA_print() {
  ${d.builtin} printf '${stepHeader}\n__SA_step%s() {\n%s:\n}\n%s\n' "$1" "$__sa_text" "__SA_steps=\$__SA_steps'__SA_step$1;' $__sa_facts __SA_at=$1"
}`
}

/**
 * Defines `__SA_append`, which publishes the composed step under the next free number and leaves that in `__sa_at`.
 *
 * A temp file is named for the number that it competes for and is removed only once that number is taken. So if a
 * name is ever used twice, neither user can link it, and it needs no random part and no `rm`: ln is the only program
 * that a change runs.
 */
export function appendDelta(d: Dialect): string {
  return sh`
__SA_link() (
  ${d.builtin} umask 077
  set -C
  { __SA_print "$2" || ${d.builtin} exit 1; } >"$1" || ${d.builtin} exit 75
  __SA_exec ln "$1" "$__sa_state/log/$2"
) 2>/dev/null
__SA_append() {
  while :; do
    __sa_at=$((__sa_at + 1)) __sa_attempt=0
    until [ -e "$__sa_state/log/$__sa_at" ]; do
      __sa_file=$__sa_temp/$__sa_at.$((__sa_attempt += 1))
      [ ! -e "$__sa_file" ] || continue
      __SA_link "$__sa_file" "$__sa_at" && return 0
      [ "$?" = 75 ] && [ -e "$__sa_file" ] || [ -e "$__sa_state/log/$__sa_at" ] || return 1
    done
  done
}`
}
