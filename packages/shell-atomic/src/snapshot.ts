import { publish } from './atomic-write.js'
import { fail, refused, requireShell, tools, wrongShell } from './basics.js'
import { emitDefinitions, listDefinitions } from './definitions.js'
import { type Dialect, dialectOf } from './dialects/index.js'
import { checkExclude, checkOptions, checkPath, type Shell, type Text } from './options.js'
import { quote } from './quote.js'
import { group, lines, sh, subshell } from './sh.js'
import { emitVariables, findChanges } from './variables.js'

export interface RestoreOptions {
  /** The shell that will run the script. */
  shell: Shell
  /** The snapshot file. */
  path: Text
}

export interface CaptureOptions extends RestoreOptions {
  /** Variables to keep off the disk: names, or patterns with `*` and `?`. */
  exclude?: readonly string[]
}

const format = '# shell-atomic snapshot 1'

/** No `case`, which under a restored `nocasematch` would take `-E` for `-e`. */
const resumeErrexit = sh`[ "\${__sa_flags#*e}" = "$__sa_flags" ] || \set -e`

/**
 * Reads the options, functions and aliases of the calling shell, and makes it safe for our code. Each stage is parsed
 * only when the one before has run.
 */
export function surveyStages(d: Dialect): string[] {
  const options = lines(
    sh`\set +aeuvx`,
    sh`__sa_options=$(${d.snapshot.options}
)`,
    d.name === 'zsh' ? sh`\builtin emulate -R zsh` : '',
    d.neutral,
    d.name === 'sh' ? '' : d.muteAliases,
  )
  return [options, lines(listDefinitions(d), sh`__sa_listing=$(\__SA_list)`, d.muteAliases)]
}

/**
 * Follows those stages. Afterwards `__sa_text` restores the exports, and `__SA_snapshot EXPORTS` sets
 * `__sa_snapshot` to the text of a snapshot file. Under `set -e`, a readonly variable would end bash even in a condition.
 */
export function survey(d: Dialect, exclude: string[]): string {
  return lines(
    fail(d),
    tools(d),
    d.variables.look,
    d.variables.quote,
    emitDefinitions(d),
    sh`
__sa_exclude='' __sa_changed='' __sa_gone='' __sa_was=''
__SA_exports() {
  __SA_look
  ${findChanges(d, exclude)}
  ${emitVariables(d)}
}
__SA_exports
__SA_snapshot() {
  __sa_snapshot="${format} ${d.name}
$(${d.snapshot.opening}
__SA_definitions '' "$__sa_listing")
{
__sa_flags=\$-
\\set +e
$1$__sa_options
"${quote(resumeErrexit)}"
\\unset __sa_flags
} 2>/dev/null"
  __SA_parses "$__sa_snapshot" || __SA_fail 'the snapshot does not parse, so nothing was written; look for a function that this shell prints wrongly'
}`,
  )
}

/** A script that surveys its shell and runs `body`, all in a subshell with `args` as its positional parameters. */
export function surveying(d: Dialect, args: Text[], body: string): string {
  const stages = [...surveyStages(d), body].map((stage) => `\\eval ${quote(stage)}`)
  return subshell(requireShell(d), `\\set -- ${args.map(quote).join(' ')}`, ...stages)
}

export function captureBody(d: Dialect, exclude: string[]): string {
  const producer = quote(sh`${d.builtin} printf '%s\n' "$__sa_snapshot"`)
  return lines(survey(d, exclude), '__SA_snapshot "$__sa_text"', `set -- "$1" ${producer}`, publish(d))
}

/**
 * Returns a script that saves the exports, functions, aliases and safe options of the shell that runs it, such as
 * `bash -l`. The file is replaced whole, and only by text that parses.
 */
export function captureScript(options: CaptureOptions): string {
  checkOptions(options, ['shell', 'path', 'exclude'])
  const d = dialectOf(options.shell)
  return surveying(d, [checkPath('path', options.path)], captureBody(d, checkExclude(options.exclude)))
}

/** Returns a script that loads a snapshot into the shell that runs it, or changes nothing and has status 126. */
export function restoreScript(options: RestoreOptions): string {
  checkOptions(options, ['shell', 'path'])
  const d = dialectOf(options.shell)
  const path = quote(checkPath('path', options.path))
  return group(sh`
__SA_accepts() {
  \unset -f __SA_accepts
  if ! ${d.isRunning}; then
    \set -- ${wrongShell(d)}
  elif [ ! -f "$1" ] || [ ! -r "$1" ]; then
    \set -- "cannot read the snapshot $1; capture one first"
  else
    IFS='' ${d.builtin} read -r __sa_header <"$1" || \:
    \set -- "$1" "$__sa_header"
    \unset __sa_header
    case $2 in
      ('${format} ${d.name}') \return 0 ;;
      ('${format} '*) \set -- "$1 is a snapshot of \${2##* }, not of ${d.name}; capture it again with ${d.name}" ;;
      ('# shell-atomic snapshot '*) \set -- "$1 is in the format of another version; capture it again" ;;
      (*) \set -- "$1 is not a snapshot; check the path" ;;
    esac
  fi
  \printf 'shell-atomic: %s\n' "$1" >&2
  \return ${refused}
}
\__SA_accepts ${path} && \. ${path}`)
}
