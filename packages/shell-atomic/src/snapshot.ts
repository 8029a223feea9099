import { checkExclude, checkOptions, checkPath, type Shell, type Text } from './options.js'
import { quote } from './quote.js'
import { assign, code, requireShell, script, setArguments, subshell, wrongShell } from './script.js'
import { type Dialect, dialectOf } from './shell/dialect.js'
import * as sh from './shell/shared.js'

export interface RestoreOptions {
  /** The shell that will run the script. */
  shell: Shell
  /** The snapshot file. */
  path: Text
}

export interface CaptureOptions extends RestoreOptions {
  /** Variables to keep off the disk: names, or patterns with `*` and `?`. */
  exclude?: readonly string[] | undefined
}

/**
 * A script that looks at the shell that runs it, and then runs `files`, all in a subshell. They are parsed only once
 * the user's aliases are off, and after `setup` has set their variables and arguments.
 */
export function surveying(d: Dialect, exclude: readonly string[], setup: string[], files: string[]): string {
  const variables = [d.basics, sh.report, sh.tools, d.look, d.exported, sh.variables]
  const definitions = [d.print, sh.functions, d.snapshot, sh.snapshot]
  const patterns = exclude.map((pattern) => `|${pattern}`).join('')
  return subshell(
    requireShell(d),
    '\\set +aeuvx',
    assign({ __sa_dialect: d.name, __sa_definitions: '', __sa_exclude: patterns }),
    ...setup,
    `\\eval ${quote(code(d.pause))}`,
    `\\eval ${quote(code(...variables, ...definitions, ...files))}`,
  )
}

/**
 * Returns a script that saves the exports, functions, aliases and safe options of the shell that runs it, such as
 * `bash -l`. The file is replaced whole, and only by text that parses.
 */
export function captureScript(options: CaptureOptions): string {
  checkOptions(options, ['shell', 'path', 'exclude'])
  const d = dialectOf(options.shell)
  const path = checkPath('path', options.path)
  return surveying(d, checkExclude(options.exclude), [setArguments(path)], [sh.capture, sh.write])
}

/** Returns a script that loads a snapshot into the shell that runs it, or changes nothing and has status 126. */
export function restoreScript(options: RestoreOptions): string {
  checkOptions(options, ['shell', 'path'])
  const d = dialectOf(options.shell)
  const path = quote(checkPath('path', options.path))
  const load = `${code(sh.restore)}\n\\__SA_accepts ${path} ${d.name} && \\. ${path}`
  return script(`if ${d.isRunning}; then`, load, `else ${wrongShell(d)}; (\\exit 126); fi`)
}
