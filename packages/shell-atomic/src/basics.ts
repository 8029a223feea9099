import type { Dialect } from './dialects/index.js'
import { sh } from './sh.js'

/** The exit status of every failure that is ours rather than a command's. */
export const refused = 126

/** A command that prints `message`, which is one shell word, to standard error. */
export function warn(d: Dialect, message: string): string {
  return sh`${d.builtin} printf 'shell-atomic: %s\n' ${message} >&2`
}

/** Defines `__SA_fail MESSAGE`, which ends the shell. */
export function fail(d: Dialect): string {
  return sh`__SA_fail() { ${warn(d, '"$1"')}; ${d.builtin} exit ${refused}; }`
}

/** Keeps the options that `body` sets to itself, where the shell can. */
export function scope(d: Dialect, body: string): string {
  return d.scoped ? `() {\n${d.scoped}\n${body}\n}` : body
}

/** The message, as one shell word, for a script that meets a shell it was not made for. */
export function wrongShell(d: Dialect): string {
  return `'this script is for ${d.name}; run it there, or generate it for the shell that runs it'`
}

export function requireShell(d: Dialect): string {
  return sh`${d.isRunning} || { \printf 'shell-atomic: %s\n' ${wrongShell(d)} >&2; \exit ${refused}; }`
}

/**
 * Replaces the process with the tool and arguments in the positional parameters. The user's functions, aliases and
 * PATH play no part, unless the system keeps the tool in neither /bin nor /usr/bin.
 */
export function execTool(d: Dialect): string {
  return sh`
${d.scoped}
[ ! -x "/bin/$1" ] || ${d.exec} "/bin/$@"
[ ! -x "/usr/bin/$1" ] || ${d.exec} "/usr/bin/$@"
\unset -f "$1" 2>/dev/null
PATH=\${__sa_path-$PATH}
${d.exec} "$@"`
}

/** Defines `__SA_exec TOOL ARG...`, which does that, and `__SA_run`, which does it in a subshell. */
export function tools(d: Dialect): string {
  return sh`
__SA_exec() {
  ${execTool(d)}
}
__SA_run() (\__SA_exec "$@")`
}

/**
 * A condition. zsh has some tools as modules, which load in a tenth of the time that a program takes to start. With
 * them it needs no subshell for a umask either.
 */
export const loadZshTools =
  'builtin zmodload -F zsh/files b:zf_chmod b:zf_ln b:zf_rm && builtin zmodload -F zsh/system b:sysopen'
