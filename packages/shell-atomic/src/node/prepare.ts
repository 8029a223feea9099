// Makes sure that a directory holds a terminal with the present code.
import { statSync } from 'node:fs'
import { invalid } from '../options.js'
import { quote } from '../quote.js'
import { codeVersion } from '../terminal/files.js'
import { terminalScripts } from '../terminal/index.js'
import { TerminalError } from './error.js'
import { dialectName, type Environment, locate, type Program } from './shell.js'
import { explainEnding, runAfterStartup, type Startup } from './startup.js'
import { readStored } from './stored.js'

export interface Plan extends Omit<Startup, 'program'> {
  /** Absolute, as is `cwd`: a start-up file may change directory. */
  dir: string
  /** A name or a path. Without one, a terminal that stands keeps its own, and a new one has `fallback`. */
  shell: string | undefined
  fallback: string
  exclude: readonly string[]
  definitions: boolean
  onWarning(message: string): void
}

function programOf(name: unknown, env: Environment): Program {
  const shell = typeof name === 'string' && dialectName(name)
  if (!shell) throw invalid('shell', 'bash, zsh, sh, dash or ash, or a path to one', name)
  return { path: locate(name, env), shell }
}

/** Shows that the start-up files let the script run. */
const reached = '__SA_reached'

/** What the host gave the shell, and the directory to go back to, come before the script. */
function initScript({ dir, cwd, env, exclude, definitions }: Plan, { path, shell }: Program): string {
  const executable = /^\/\S+$/.test(path) ? path : undefined
  const names = Object.keys(env).filter((name) => /^[A-Za-z_]\w*$/.test(name) && env[name] !== undefined)
  const cd = shell === 'sh' ? '\\command cd' : '\\builtin cd'
  return [
    `\\echo ${reached} >&2`,
    `__SA_inherited=${quote(names.map((name) => ` ${name}`).join(''))}`,
    cwd === undefined ? '' : `[ . -ef ${quote(cwd)} ] || ${cd} ${quote(cwd)}`,
    terminalScripts({ shell, dir, exclude, definitions, executable }).init(),
  ].join('\n')
}

/** Resolves to the shell that runs the terminal's commands. */
export async function prepare(plan: Plan): Promise<Program> {
  const { dir, cwd, env, exclude } = plan
  const stored = readStored(dir)
  const asked =
    plan.shell === undefined && stored ? stored.program : programOf(plan.shell ?? plan.fallback, env)
  const isOurs = stored?.program.shell === asked.shell
  // Under Git Bash, the stored path is not one that Node can start.
  const usable = (program: Program): Program =>
    statSync(program.path, { throwIfNoEntry: false }) ? program : programOf(plan.shell ?? program.shell, env)
  const program = isOurs ? usable(stored.program) : asked
  const isCurrent = isOurs && stored.version >= codeVersion
  if (isCurrent && exclude.every((pattern) => stored.exclude.includes(pattern))) return program
  if (cwd !== undefined && !statSync(cwd, { throwIfNoEntry: false })?.isDirectory())
    throw new TerminalError('ENOENT', `cannot start a shell in ${cwd}, which is not a directory`)

  // A terminal that stands takes nothing more from the start-up files.
  const startup = { ...plan, program, ...(stored && { login: false, interactive: false }) }
  const ending = await runAfterStartup(startup, initScript(plan, program))
  const messages = [...ending.stderr.matchAll(/shell-atomic: (.*)/g)].map(([, message = '']) => message)
  const made = readStored(dir)
  if (ending.exitCode === 126 && messages.length > 0)
    throw new TerminalError('ETERMINAL', messages.join('; '))
  const [, said] = ending.stderr.split(`${reached}\n`)
  if (!made && said !== undefined)
    throw new TerminalError('ETERMINAL', `cannot make a terminal in ${dir}: ${said.trim()}`)
  if (!made) throw await explainEnding(startup, ending)
  for (const message of messages) plan.onWarning(message)
  return usable(made.program)
}
