// Puts scripts together from the files in shell/.
import { quote } from './quote.js'
import type { Dialect } from './shell/dialect.js'
import * as sh from './shell/shared.js'

/**
 * Joins files of our code without their comment lines and indentation, which take time to parse. So no line within a
 * string of theirs may be empty, or start with a space or `#`.
 */
export function code(...files: (string | undefined)[]): string {
  const lines = files.flatMap((file = '') => file.split('\n')).map((line) => line.trimStart())
  return lines.filter((line) => line !== '' && !line.startsWith('#')).join('\n')
}

/** One command: a shell parses all of it before it runs any. */
export function group(...lines: string[]): string {
  return `{\n${lines.join('\n')}\n}`
}

/**
 * A whole script. It is one group, so that a command cannot swallow the rest of it from standard input. The space
 * before it keeps it out of a history that is written before each command runs, where such lines are ignored.
 */
export function script(...lines: string[]): string {
  return ` ${group(`case $- in (*i*) \\eval ${quote(code(sh.history))} ;; esac`, ...lines)}\n`
}

/** A script that leaves the calling shell as it was. */
export function subshell(...lines: string[]): string {
  return script('(', ...lines, ')')
}

/** Says that the script has met a shell that it was not made for. */
export function wrongShell({ name }: Dialect): string {
  return `\\printf 'shell-atomic: this script is for ${name}; run it there, or generate it for the shell that runs it\\n' >&2`
}

export function requireShell(d: Dialect): string {
  return `${d.isRunning} || { ${wrongShell(d)}; \\exit 126; }`
}

/** One command that sets our variables to these texts. */
export function assign(values: Record<string, string | Uint8Array>): string {
  return Object.entries(values)
    .map(([name, value]) => `${name}=${quote(value)}`)
    .join(' ')
}

export function setArguments(...texts: (string | Uint8Array)[]): string {
  return ['\\set --', ...texts.map(quote)].join(' ')
}
