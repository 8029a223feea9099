import { tools, warn } from '../basics.js'
import { lines, sh } from '../sh.js'
import { emitVariables, findChanges } from '../variables.js'
import { checkpointEvery, type Settings } from './layout.js'
import { borrowLocale } from './locale.js'
import { appendDelta, writeStep } from './log.js'

/**
 * zsh has the tools as modules, which load in a tenth of the time that a program takes to start. With them it needs
 * no subshell for a umask either.
 */
const zshTools = sh`
if builtin zmodload -F zsh/files b:zf_chmod b:zf_ln b:zf_rm && builtin zmodload -F zsh/system b:sysopen; then
  __SA_run() { builtin "zf_$@"; }
  __SA_link() {
    builtin sysopen -w -o creat,excl,cloexec -m 600 -u __sa_fd "$1" || return 75
    {
      builtin zf_chmod 600 "$1" && __SA_print "$2" >&$__sa_fd && builtin zf_ln "$1" "$__sa_state/log/$2"
    } always {
      exec {__sa_fd}>&-
    }
  } 2>/dev/null
fi 2>/dev/null`

function save({ d }: Settings): string {
  const compact = `"$__sa_shell" ${d.name === 'zsh' ? '-f ' : ''}"$__sa_state/compact"`
  return sh`
__SA_unexport() {
  ${d.variables.unexport || ':'}
}
__SA_save() {
  __sa_redefined='' __sa_moved=''
  [ "$__sa_here" = "$__sa_start" ] || __sa_moved=$__sa_here
  [ "$__sa_now" = "$__sa_was" ] || __SA_compare
  if [ "$__sa_relisted" != "$__sa_listing" ]; then
    __SA_include redefine
    __sa_redefined=$(__SA_definitions "$__sa_listing" "$__sa_relisted")
  fi
  [ -n "$__sa_changed$__sa_gone$__sa_moved$__sa_redefined" ] || return 0
  __SA_variables
  __SA_compose "$__sa_redefined" "$__sa_moved" "\${OLDPWD-}"
  __SA_unexport
  __SA_append || return 1
  [ "$((__sa_at % ${checkpointEvery}))" != 0 ] ||
    (${d.exec} ${compact} "$__sa_state" "$__sa_at" "$__sa_path") </dev/null >/dev/null 2>&1 || :
}`
}

/**
 * A command never runs in a directory that it did not expect. If the terminal's own has vanished, this command is
 * refused and the terminal moves to the nearest one above, so that the next can run.
 */
export function strandFile({ d }: Settings): string {
  return sh`
__SA_include save
__sa_start=$__SA_cwd __sa_here=$__SA_cwd __sa_now='' __sa_was='' __sa_relisted=''
until ${d.builtin} cd "\${__sa_here:=/}" 2>/dev/null || [ "$__sa_here" = / ]; do __sa_here=\${__sa_here%/*}; done
__SA_save
__SA_fail "cannot enter $__SA_cwd, so nothing was run; the terminal is now in $__sa_here"`
}

/** The file that defines `__SA_save`. Only a command that changed something pays for parsing it. */
export function saveFile(settings: Settings): string {
  const { d, exclude } = settings
  const parts = [tools(d), findChanges(d, exclude), emitVariables(d), writeStep(d), appendDelta(d)]
  return lines(...parts, d.name === 'zsh' ? zshTools : '', save(settings))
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
  [ "$__sa_now" = "$__sa_was" ] && [ "$__sa_here" = "$__sa_start" ] && [ "$__sa_relisted" = "$__sa_listing" ] && return 0
  [ -O "$__sa_temp" ] && __SA_include save && __SA_save ||
    ${warn(d, sh`"this command's changes were not saved: the terminal in \${__sa_state%/*} is gone or cannot be written"`)}
}`
}
