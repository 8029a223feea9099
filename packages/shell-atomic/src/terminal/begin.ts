import { sh } from '../sh.js'
import { arm } from './ending.js'
import type { Settings } from './layout.js'
import { returnLocale } from './locale.js'
import { readLog } from './log.js'

/** zsh's `cd -` ignores OLDPWD, so it has to have been there. */
function enter({ d }: Settings): string {
  return sh`
${d.name === 'zsh' ? '[ -z "$__SA_oldpwd" ] || builtin cd -q "$__SA_oldpwd" 2>/dev/null' : ''}
if [ -n "$__sa_into" ]; then
  __SA_enter
else
  ${d.builtin} cd "$__SA_cwd" 2>/dev/null || __SA_include strand || return 1
fi
__sa_start=$PWD OLDPWD=\${__SA_oldpwd:-$PWD}`
}

/**
 * Makes the shell ready for a command, or returns 1 if the terminal is damaged. The positional parameters are a call's
 * options, then `--`.
 *
 * The directory is entered before the user's functions and aliases exist. A call's own directory and variables are in
 * place before the first look, which is why they are not saved.
 */
export function begin(settings: Settings): string {
  const { d, definitions } = settings
  return sh`
__sa_temp=$__sa_state/$__sa_temp __sa_path=\${PATH-} __sa_definitions=${definitions ? 'on' : "''"}
__sa_exclude='' __sa_marker='' __sa_into='' __sa_listing='' __sa_here='' __sa_trapped=''
[ "$1" = -- ] || { __SA_include options && __SA_options "$@"; } || return 1
${readLog(d)}
${enter(settings)}
[ -z "$__sa_definitions$__SA_defines" ] || __SA_include definitions || return 1
${d.name === 'sh' ? '__SA_include traps || return 1' : ''}
[ -s "$__sa_state/base" ] || return 1
. "$__sa_state/base" || ${d.builtin} exit
eval "$__SA_steps" 2>/dev/null
[ "$1" = -- ] || __SA_env "$@"
__SA_look
__sa_was=$__sa_now __sa_listing="\${__sa_definitions:+"$(\__SA_list)"}"
${arm(d)}
${returnLocale(d)}
return 0`
}
