// Runs a script in a shell that first reads the user's start-up files, and explains it if the script is never reached.
import { spawn } from 'node:child_process'
import { closeSync, fstatSync, mkdtempSync, openSync, readFileSync, readSync, rmSync } from 'node:fs'
import { homedir, tmpdir } from 'node:os'
import { basename, join } from 'node:path'
import { clearTimeout, setTimeout } from 'node:timers'
import { TerminalError } from './error.js'
import { killTree, startedBy } from './processes.js'
import { type Environment, type Exit, exitOf, type Program } from './shell.js'

export interface Startup {
  program: Program
  /** Whether the shell reads its profile, and whether it reads .bashrc or .zshrc. */
  login: boolean
  interactive: boolean
  cwd: string | undefined
  env: Environment
  timeout: number
}

interface Ending extends Exit {
  /** The end of what the shell wrote to standard error. */
  stderr: string
}

/** A login bash reads .bashrc only if its profile says so, where a terminal on Linux always does. */
function leavesOutBashrc({ program, login, interactive, env }: Startup): boolean {
  if (program.shell !== 'bash' || !login || !interactive) return false
  for (const name of ['.bash_profile', '.bash_login', '.profile']) {
    try {
      return !/^[^#\n]*\.bashrc/m.test(readFileSync(join(env.HOME ?? homedir(), name), 'latin1'))
    } catch {}
  }
  return true
}

function tailOf(fd: number): string {
  const { size } = fstatSync(fd)
  const tail = Buffer.alloc(Math.min(size, 65_536))
  readSync(fd, tail, 0, tail.length, size - tail.length)
  return tail.toString()
}

/**
 * The shell has a session of its own, so it cannot take the host's terminal, and its input is empty. Its errors go to
 * a file, which a job that a start-up file leaves behind may keep open for as long as it likes.
 */
async function start(startup: Startup, script: string, flags: string[]): Promise<Ending> {
  const { program, login, interactive, cwd, env, timeout } = startup
  const modes = [...(login ? ['-l'] : []), ...(interactive ? ['-i'] : []), ...flags]
  const text = leavesOutBashrc(startup) ? `[ ! -r ~/.bashrc ] || \\. ~/.bashrc\n${script}` : script
  const scratch = mkdtempSync(join(tmpdir(), 'shell-atomic-'))
  const errors = openSync(join(scratch, 'errors'), 'a+', 0o600)
  let timer: NodeJS.Timeout | undefined
  try {
    const child = spawn(program.path, [...modes, '-c', text], {
      cwd,
      env: { ...env, PWD: cwd ?? env.PWD },
      stdio: ['ignore', 'ignore', errors],
      detached: true,
    })
    const late = new Promise<void>((done) => (timer = setTimeout(done, Math.min(timeout, 2 ** 31 - 1))))
    const exit = await Promise.race([exitOf(child), late])
    if (exit) return { ...exit, stderr: tailOf(errors) }
    throw giveUp(startup, child.pid as number)
  } finally {
    clearTimeout(timer)
    closeSync(errors)
    rmSync(scratch, { recursive: true, force: true })
  }
}

function replaced({ program }: Startup, by: string): TerminalError {
  const advice = 'let it do so only when [ -t 0 ], or name another shell'
  return new TerminalError(
    'ESHELLEXEC',
    `a start-up file of ${program.path} replaced it with \`exec ${by}\`; ${advice}`,
  )
}

function giveUp(startup: Startup, shell: number): TerminalError {
  const running = startedBy(shell)
  killTree(shell)
  const { path } = startup.program
  const name = basename(running.find(({ pid }) => pid === shell)?.name ?? path)
  if (!basename(path).startsWith(name)) return replaced(startup, name)
  const others = running.filter(({ pid }) => pid !== shell).map((each) => each.name)
  const cause = others.length > 0 ? `, and were still running ${others.join(', ')}` : ''
  return new TerminalError(
    'ETIMEDOUT',
    `the start-up files of ${path} hang: they timed out after ${startup.timeout} ms${cause}`,
  )
}

export function runAfterStartup(startup: Startup, script: string): Promise<Ending> {
  return start(startup, script, [])
}

/** The program that a shell's trace ends by replacing it with. zsh traces no `exec`, but echoes the line that has it. */
function execIn(trace: string): string | undefined {
  const lines = [...trace.matchAll(/^\+\S* (?:builtin |command )?(exec (?:-\S+ )*)?(\S+)/gm)]
  const [, exec, word = ''] = lines.at(-1) ?? []
  const echoed = trace.matchAll(/^[^#+\n]*\bexec +(?:-\S+ +)*["']?([^\s"';]+)/gm)
  const isEchoed = [...echoed].some(([, program]) => program === word || program?.startsWith('$'))
  return word !== 'exit' && (exec || isEchoed) ? word : undefined
}

/** An `exit` and an `exec` of a program that ends look the same from outside, so the files are run again with a trace. */
export async function explainEnding(startup: Startup, { exitCode, signal }: Exit): Promise<TerminalError> {
  const program = execIn((await start(startup, ':', ['-v', '-x'])).stderr)
  if (program) return replaced(startup, program)
  const how = signal ? `by ${signal}` : `with status ${exitCode}`
  const message = `a start-up file made ${startup.program.path} exit ${how} before a terminal could be made from it`
  return new TerminalError('ESHELLEXIT', message)
}
