import { warn } from '../basics.js'
import { sh } from '../sh.js'
import { emitVariables, findChanges } from '../variables.js'
import { checkpointEvery, type Settings } from './layout.js'
import { borrowLocale } from './locale.js'
import { appendDelta } from './log.js'
import { composeStep } from './step.js'

/** The file that saves what a command changed, or else returns 1. Only such a command pays for parsing it. */
export function saveFile({ d, exclude }: Settings): string {
  const compact = `"$__sa_shell" ${d.name === 'zsh' ? '-f ' : ''}"$__sa_state/compact"`
  return sh`
${d.variables.quote}
__sa_changed='' __sa_gone='' __sa_redefined='' __sa_moved=''
[ "$__sa_here" = "$__sa_start" ] || __sa_moved=$__sa_here
case $__sa_now in "$__sa_was") ;; *)
  ${findChanges(d, exclude)}
esac
if [ "$__sa_relisted" != "$__sa_listing" ]; then
  __SA_include redefine || return 1
  __sa_redefined=$(__SA_definitions "$__sa_listing" "$__sa_relisted")
fi
[ -n "$__sa_changed$__sa_gone$__sa_moved$__sa_redefined" ] || return 0
${emitVariables(d)}
${composeStep(sh`\${OLDPWD-}`)}
${d.variables.unexport}
${appendDelta(d)}
[ "$((__sa_at % ${checkpointEvery}))" = 0 ] || return 0
(${d.exec} ${compact} "$__sa_state" "$__sa_temp" "$__sa_at" "$__sa_path") </dev/null >/dev/null 2>&1 || :`
}

/**
 * A command never runs in a directory that it did not expect. If the terminal's own has vanished, this command is
 * refused and the terminal moves to the nearest one above, so that the next can run.
 */
export function strandFile({ d }: Settings): string {
  return sh`
__sa_start=$__SA_cwd __sa_here=$__SA_cwd __sa_now='' __sa_was='' __sa_relisted=''
until ${d.builtin} cd "\${__sa_here:=/}" 2>/dev/null || [ "$__sa_here" = / ]; do __sa_here=\${__sa_here%/*}; done
__SA_include save
__SA_fail "cannot enter $__SA_cwd, so nothing was run; the terminal is now in $__sa_here"`
}

/**
 * Defines `__SA_commit`, which saves what differs from the start of the command and leaves the shell unfit for user
 * code. A file size limit must fail our writes, not end the shell.
 */
export function commit({ d }: Settings): string {
  return sh`
__SA_commit() {
  ${d.neutral}
  ${d.builtin} trap '' XFSZ
  ${borrowLocale(d)}
  __sa_relisted="\${__sa_listing:+"$(\__SA_list)"}"
  ${d.muteAliases}
  __SA_look
  case $__sa_now in "$__sa_was") [ "$__sa_here" = "$__sa_start" ] && [ "$__sa_relisted" = "$__sa_listing" ] && return 0 ;; esac
  [ -O "$__sa_temp" ] && __SA_include save ||
    ${warn(d, sh`"this command's changes were not saved: the terminal in \${__sa_state%/*} is gone or cannot be written"`)}
}`
}
