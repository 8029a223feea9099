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

/** The message, as one shell word, for a script that meets a shell it was not made for. */
export function wrongShell(d: Dialect): string {
  return `'this script is for ${d.name}; run it there, or generate it for the shell that runs it'`
}

export function requireShell(d: Dialect): string {
  return sh`${d.isRunning} || { \printf 'shell-atomic: %s\n' ${wrongShell(d)} >&2; \exit ${refused}; }`
}

/**
 * Defines `__SA_exec TOOL ARG...`, which replaces the process, and `__SA_run`, which does not. The user's functions,
 * aliases and PATH play no part, unless the system keeps the tool in neither /bin nor /usr/bin.
 */
export function tools(d: Dialect): string {
  return sh`
__SA_exec() {
  ${d.scoped}
  [ ! -x "/bin/$1" ] || ${d.exec} "/bin/$@"
  [ ! -x "/usr/bin/$1" ] || ${d.exec} "/usr/bin/$@"
  \unset -f "$1" 2>/dev/null
  PATH=\${__sa_path-$PATH}
  ${d.exec} "$@"
}
__SA_run() (\__SA_exec "$@")`
}
