import { loadZshTools, tools } from '../basics.js'
import type { Dialect } from '../dialects/index.js'
import { eachName, lines, sh } from '../sh.js'
import { emitVariables } from '../variables.js'
import { include, type Settings } from './layout.js'
import { readLog } from './log.js'
import { composeStep, printCheckpoint } from './step.js'

/** Replays the log. Definitions are stored as their difference from the base, like a command's. */
function replay(d: Dialect): string {
  return sh`
${readLog(d)}
__sa_redefined=
[ -z "$__SA_defines" ] || {
  __SA_include definitions && __SA_include redefine && __SA_include base && __sa_listing=$(__SA_list)
} || return 1
eval "$__SA_steps"
${d.scoped}
${d.neutral}
[ -z "$__SA_defines" ] || __sa_relisted=$(__SA_list)
${d.muteAliases}
[ -z "$__SA_defines" ] || __sa_redefined=$(__SA_definitions "$__sa_listing" "$__sa_relisted")`
}

/** A name that is unset stays in the checkpoint as an unset, since the host may pass it to any later command. */
function checkpoint(d: Dialect): string {
  const sort = sh`
eval '__sa_found=\${__sa_seen_'"$__sa_name"':-\${'"$__sa_name+set}} __sa_seen_$__sa_name=seen"
case $__sa_found in
  set) __sa_changed="$__sa_changed $__sa_name" ;;
  '') __sa_gone="$__sa_gone $__sa_name" ;;
esac`
  return sh`
__sa_changed='' __sa_gone='' __sa_moved=$__SA_cwd
${eachName('__SA_touched', sort)}
${emitVariables(d)}
${composeStep('$__SA_oldpwd')}
${d.variables.unexport && lines(d.variables.look, '__SA_look', d.variables.unexport)}
${printCheckpoint(d)} >"$__sa_draft" && __SA_run ln "$__sa_draft" "$__sa_state/checkpoints/$__sa_at" || return 1`
}

/** Empties every superseded delta. It starts where a killed compaction may have stopped. */
const bury = sh`
__sa_newest=$__sa_at
for __sa_file in "$__sa_state"/checkpoints/*; do
  __sa_file=\${__sa_file##*/}
  case $__sa_file in *[!0-9]*) continue ;; esac
  [ "$__sa_file" -lt "$__sa_at" ] && __sa_at=$__sa_file
  [ "$__sa_file" -gt "$__sa_newest" ] && __sa_newest=$__sa_file
done
while [ "$((__sa_at += 1))" -le "$__sa_newest" ]; do
  [ ! -s "$__sa_state/log/$__sa_at" ] || : >"$__sa_state/log/$__sa_at" || return 1
done`

/** Removes older checkpoints, and the temp files of numbers that are taken, whether or not their writers live. */
function sweep(d: Dialect): string {
  return sh`
set --
for __sa_file in "$__sa_temp"/* "$__sa_state"/checkpoints/*; do
  __sa_at=\${__sa_file##*/}
  [ "$__sa_at" != "$__sa_newest" ] && [ "\${__sa_at%.*}" -le "$__sa_newest" ] && set -- "$@" "$__sa_file"
done
${d.name === 'zsh' ? '__SA_run' : '__SA_exec'} rm -f "$@"`
}

/**
 * The program `compact STATE TEMP N PATH`, run by whoever wrote delta N. It is a new shell, so that nothing a command
 * did to its own can reach the checkpoint. Several may run at once, and one may die at any point. It is one function,
 * so that all of it is parsed before it loads the user's aliases.
 */
export function compactFile({ d }: Settings): string {
  return lines(
    'umask 077',
    '__sa_state=$1 __sa_temp=$2 __sa_draft=$2/$3.checkpoint __sa_path=$4 __SA_compacting=1',
    d.name === 'bash' ? d.bytewise : '',
    include,
    tools(d),
    d.name === 'zsh' ? `${loadZshTools} && __SA_run() { builtin "zf_$@"; }` : '',
    d.variables.quote,
    '__SA_compact() {',
    replay(d),
    checkpoint(d),
    bury,
    sweep(d),
    '}',
    '__SA_compact',
  )
}
