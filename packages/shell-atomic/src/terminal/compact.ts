import { fail } from '../basics.js'
import { lines, sh } from '../sh.js'
import { runtimeName, type Settings } from './layout.js'

/** Replays the log. Definitions are stored as their difference from the base, like a command's. */
function replay({ d }: Settings): string {
  return sh`
__SA_read
__sa_redefined=
if [ -n "$__SA_defines" ]; then
  __SA_include definitions
  __SA_include redefine
fi
__SA_replay() {
  [ -z "$__SA_defines" ] || { . "$__sa_state/base" && __sa_listing=$(__SA_list); } || exit
  eval "$__SA_steps"
  ${d.scoped}
  ${d.neutral}
  [ -z "$__SA_defines" ] || __sa_relisted=$(__SA_list)
  ${d.muteAliases}
  [ -z "$__SA_defines" ] || __sa_redefined=$(__SA_definitions "$__sa_listing" "$__sa_relisted")
  __SA_checkpoint "$1" && __SA_bury && __SA_sweep
}`
}

/** A name that is unset stays in the checkpoint as an unset, since the host may pass it to any later command. */
function checkpoint({ d }: Settings): string {
  return sh`
__SA_sort() {
  for __sa_name; do
    eval '__sa_found=\${__sa_seen_'"$__sa_name"':-\${'"$__sa_name+set}} __sa_seen_$__sa_name=seen"
    case $__sa_found in
      set) __sa_changed="$__sa_changed $__sa_name" ;;
      '') __sa_gone="$__sa_gone $__sa_name" ;;
    esac
  done
}
__SA_checkpoint() {
  eval "__SA_sort $__SA_touched"
  __SA_variables
  __SA_compose "$__sa_redefined" "$__SA_cwd" "$__SA_oldpwd"
  ${d.name === 'sh' ? '__SA_look' : ''}
  __SA_unexport
  set -- "$__sa_temp/$1.checkpoint" "$__sa_at"
  __SA_print "$2" >"$1" && __SA_run ln "$1" "$__sa_state/checkpoints/$2"
}`
}

/** Empties every superseded delta. It starts where a killed compaction may have stopped. */
const bury = sh`
__SA_bury() {
  __SA_checkpoints
  [ -n "$__sa_newest" ] || return 1
  __sa_at=$__sa_newest
  for __sa_file in "$__sa_state"/checkpoints/*; do
    [ "\${__sa_file##*/}" -lt "$__sa_at" ] && __sa_at=\${__sa_file##*/}
  done
  while [ "$((__sa_at += 1))" -le "$__sa_newest" ]; do
    [ ! -s "$__sa_state/log/$__sa_at" ] || : >"$__sa_state/log/$__sa_at" || return 1
  done
}`

/** Removes older checkpoints, and the temp files of numbers that are taken, whether or not their writers live. */
function sweep({ d }: Settings): string {
  return sh`
__SA_sweep() {
  set --
  for __sa_file in "$__sa_temp"/* "$__sa_state"/checkpoints/*; do
    __sa_at=\${__sa_file##*/}
    [ "$__sa_at" != "$__sa_newest" ] && [ "\${__sa_at%.*}" -le "$__sa_newest" ] && set -- "$@" "$__sa_file"
  done
  ${d.name === 'zsh' ? '__SA_run' : '__SA_exec'} rm -f "$@"
}`
}

/**
 * The program `compact STATE N PATH`, run by whoever wrote delta N. It is a new shell, so that nothing a command
 * did to its own can reach the checkpoint. Several may run at once, and one may die at any point.
 */
export function compactFile(settings: Settings): string {
  return lines(
    sh`
umask 077
${fail(settings.d)}
. "$1/${runtimeName(settings.d.name)}"
__SA_open "$1"
__sa_path=$3
__SA_include save`,
    checkpoint(settings),
    bury,
    sweep(settings),
    replay(settings),
    '__SA_replay "$2"',
  )
}
