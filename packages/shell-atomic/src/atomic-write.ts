import { checkOptions, checkPath, checkText, invalid, type Shell, type Text } from './options.js'
import { code, setArguments, subshell } from './script.js'
import { dialectOf } from './shell/dialect.js'
import * as sh from './shell/shared.js'

export interface AtomicWriteOptions {
  /** The shell that will run the script. */
  shell: Shell
  /** The file to replace. Missing parent directories are created. */
  path: Text
  /** Shell code whose standard output becomes the file, if it exits with 0. */
  from: Text
}

/**
 * Returns a script that replaces `path` with the output of `from`, whole or not at all. Its status is 0, the
 * producer's if that failed, or 126 if the file could not be written.
 */
export function atomicWriteScript(options: AtomicWriteOptions): string {
  checkOptions(options, ['shell', 'path', 'from'])
  const d = dialectOf(options.shell)
  const path = checkPath('path', options.path)
  const from = checkText('from', options.from)
  if (from.length === 0) throw invalid('from', 'a command', from)
  return subshell('\\set +e', setArguments(path, from), code(d.basics, sh.report, sh.tools, sh.write))
}
