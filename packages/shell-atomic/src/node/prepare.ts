// Makes sure that a directory holds a terminal with the present code.
import { mkdirSync, statSync } from 'node:fs'
import { invalid } from '../options.js'
import { quote } from '../quote.js'
import { codeVersion } from '../terminal/files.js'
import { terminalScripts } from '../terminal/index.js'
import { TerminalError } from './error.js'
import { channelOf, dialectName, locate, type Program } from './shell.js'
import { explainEnding, runAfterStartup, type Startup } from './startup.js'
import { own, readStored, type Stored } from './stored.js'

export interface Plan extends Omit<Startup, 'program'>, Pick<Program, 'wrap'> {
  /** Absolute, as is `cwd`: a start-up file may change directory. */
  dir: string
  /** A name or a path. Without one, a terminal that stands keeps its own, and a new one has `fallback`. */
  shell: string | undefined
  fallback: string
  exclude: readonly string[]
  definitions: boolean
  onWarning(message: string): void
}

function programOf(name: unknown, { env, wrap }: Plan): Program {
  const shell = typeof name === 'string' && dialectName(name)
  if (!shell) throw invalid('shell', 'bash, zsh, sh, dash or ash, or a path to one', name)
  return { path: locate(name, env), shell, wrap }
}

function chooseProgram(plan: Plan, stored: Stored | undefined): Program {
  const { shell, fallback, wrap } = plan
  if (stored && (shell === undefined || programOf(shell, plan).shell === stored.program.shell)) {
    // Under Git Bash, the stored path is not one that Node can start.
    const isUsable = statSync(stored.program.path, { throwIfNoEntry: false })
    return isUsable ? { ...stored.program, wrap } : programOf(shell ?? stored.program.shell, plan)
  }
  if (shell !== undefined || dialectName(fallback)) return programOf(shell ?? fallback, plan)
  plan.onWarning(`commands run in bash, without the start-up files of ${fallback}, which is not supported`)
  return programOf('bash', plan)
}

/** Shows that the start-up files let the script run. */
const reached = '__SA_reached'

/** The host's channel, and the directory to go back to, come before the script. */
function initScript({ dir, cwd, exclude, definitions, memory }: Plan, program: Program): string {
  const { path, shell } = program
  const executable = /^\/\S+$/.test(path) ? path : undefined
  const channel = shell === 'sh' ? '$((BASH_VERSINFO ? 97 : 7))' : channelOf(program)
  const cd = shell === 'sh' ? '\\command cd' : '\\builtin cd'
  return [
    `\\echo ${reached} >&2`,
    `__SA_environ=${channel} __SA_channel=${memory ? channel : ''} __SA_started=0`,
    cwd === undefined ? '' : `[ . -ef ${quote(cwd)} ] || ${cd} ${quote(cwd)}`,
    terminalScripts({ shell, dir, exclude, definitions, executable }).init(),
  ].join('\n')
}

/** Runs the init script, and resolves to the terminal that stands after it. */
async function init(plan: Plan, program: Program): Promise<Stored> {
  const { dir, cwd } = plan
  if (cwd !== undefined && !statSync(cwd, { throwIfNoEntry: false })?.isDirectory())
    throw new TerminalError('ENOENT', `cannot start a shell in ${cwd}, which is not a directory`)
  const startup = { ...plan, program }
  const ending = await runAfterStartup(startup, initScript(plan, program))
  const messages = [...ending.stderr.matchAll(/shell-atomic: (.*)/g)].map(([, message = '']) => message)
  if (ending.exitCode === 126 && messages.length > 0)
    throw new TerminalError('ETERMINAL', messages.join('; '))
  const [, said] = ending.stderr.split(`${reached}\n`)
  const made = readStored(dir)
  if (!made && said !== undefined)
    throw new TerminalError('ETERMINAL', `cannot make a terminal in ${dir}: ${said.trim()}`)
  if (!made || (said === undefined && plan.memory)) throw await explainEnding(startup, ending)
  for (const message of messages) plan.onWarning(message)
  return made
}

/** Resolves to the shell that runs the terminal's commands. */
export async function prepare(plan: Plan): Promise<Program> {
  const { dir, exclude, memory, modes } = plan
  const stored = readStored(dir)
  const program = chooseProgram(plan, stored)
  const mark = `${dir}/.shell-atomic/rc-has-secrets`
  if (!stored) {
    const made = await init(plan, program)
    if (memory?.secrets.size) mkdirSync(mark, { recursive: true, mode: 0o700 })
    return chooseProgram(plan, made)
  }

  const hasPatterns = exclude.every((pattern) => stored.exclude.includes(pattern))
  if (stored.program.shell !== program.shell || stored.version < codeVersion || !hasPatterns)
    await init({ ...plan, modes: undefined, memory: undefined }, program)
  // A terminal that stands takes nothing more from the start-up files, but for the secrets that it could not store.
  if (memory && modes && (own(mark) || !hasPatterns))
    await init(plan, program).catch(({ message }) =>
      plan.onWarning(`the rc's secrets are missing: ${message}`),
    )
  return program
}
