// Runs a script in a shell that first reads the user's start-up files, and explains it if the script is never reached.
import { closeSync, fstatSync, mkdtempSync, openSync, readFileSync, readSync, rmSync } from 'node:fs'
import { homedir, tmpdir } from 'node:os'
import { basename, join } from 'node:path'
import { clearTimeout, setTimeout } from 'node:timers'
import { TerminalError, type TerminalErrorCode } from './error.js'
import { endTree, type Guard } from './guard.js'
import type { Memory } from './memory.js'
import type { Environment } from './options.js'
import { drained } from './pipes.js'
import { bareFlags, type Exit, exitOf, listen, type Program, spawnShell } from './shell.js'

export interface Startup {
  program: Program
  /** `-l` to read the profile, and `-i` for .bashrc or .zshrc. Without a list, not even .zshenv is read. */
  modes: string[] | undefined
  cwd?: string | undefined
  env: Environment
  timeout: number
  guard: Guard
  /** Takes the secrets that the files set. Only `openTerminal` has one. */
  memory?: Memory | undefined
}

interface Ending extends Exit {
  /** The end of what the shell wrote to standard error. */
  stderr: string
}

/** A login bash reads .bashrc only if its profile says so, where a terminal on Linux always does. */
function leavesOutBashrc({ program, modes, env }: Startup): boolean {
  if (program.shell !== 'bash' || !modes?.includes('-l') || !modes.includes('-i')) return false
  for (const name of ['.bash_profile', '.bash_login', '.profile']) {
    try {
      return !/^[^#\n]*\.bashrc/m.test(readFileSync(join(env.HOME ?? homedir(), name), 'latin1'))
    } catch {}
  }
  return true
}

/** Where sh is Apple's bash, an interactive login shell closes every descriptor from 3 to 19. */
const raiseChannel = '[ -z "$BASH_VERSINFO" ] || eval "exec 97>&7"; exec "$0" "$@"'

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
export async function runAfterStartup(startup: Startup, script: string): Promise<Ending> {
  const { program, modes, cwd, timeout, guard, memory } = startup
  const text = leavesOutBashrc(startup) ? `[ ! -r ~/.bashrc ] || \\. ~/.bashrc\n${script}` : script
  // With the session id of Apple's Terminal, the shell would resume and then overwrite the user's own session.
  const { TERM_SESSION_ID: _, BASH_ENV, PWD, ...rest } = startup.env
  const env = { ...rest, PWD: cwd ?? PWD, BASH_ENV: modes && BASH_ENV }
  const scratch = mkdtempSync(join(tmpdir(), 'shell-atomic-'))
  const errors = openSync(join(scratch, 'errors'), 'a+', 0o600)
  rmSync(scratch, { recursive: true })
  let timer: NodeJS.Timeout | undefined
  try {
    const first = program.shell === 'sh' ? ['-c', raiseChannel, program.path] : []
    const args = [...first, ...(modes ?? bareFlags(program)), '-c', text]
    const child = spawnShell(program, args, { cwd, env, stdio: ['ignore', 'ignore', errors], detached: true })
    guard.watch(child, false)
    const channel = listen(child, ([, start = '', name = '', code = '']) => memory?.keep(start, name, code))
    // For `inherit.sh`, where there is no /proc.
    const given = Object.entries(env).filter(([, value]) => value !== undefined)
    channel?.end(given.map(([name, value]) => `${name}=${value}\x1e`).join(''))
    const late = new Promise<void>((done) => (timer = setTimeout(done, Math.min(timeout, 2 ** 31 - 1))))
    const exit = await Promise.race([exitOf(child), late])
    await drained()
    channel?.destroy()
    if (exit) return { ...exit, stderr: tailOf(errors) }
    throw await giveUp(startup, child.pid as number)
  } finally {
    clearTimeout(timer)
    closeSync(errors)
  }
}

function failure({ program, memory }: Startup, code: TerminalErrorCode, what: string): TerminalError {
  const way = memory ? 'open the terminal with rc: false' : 'give --no-login without --interactive'
  return new TerminalError(code, `the start-up files of ${program.path} ${what}, or ${way}`)
}

const replaced = (startup: Startup, by: string): TerminalError =>
  failure(startup, 'ESHELLEXEC', `replaced it with \`exec ${by}\`; let them do so only when [ -t 0 ]`)

async function giveUp(startup: Startup, shell: number): Promise<TerminalError> {
  const { path, wrap } = startup.program
  const rows = (await endTree('destroy', shell)).matchAll(/^ *(\d+)(?: +\d+){3} +(.*)/gm)
  const names = new Map([...rows].map(([, pid, name = '']) => [Number(pid), basename(name)]))
  const name = names.get(shell) ?? ''
  if (!wrap && !basename(path).startsWith(name)) return replaced(startup, name)
  names.delete(shell)
  const cause = names.size > 0 ? `, and were still running ${[...names.values()].join(', ')}` : ''
  return failure(startup, 'ETIMEDOUT', `hang: they timed out after ${startup.timeout} ms${cause}; mend them`)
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
export async function explainEnding(startup: Startup, ending: Ending): Promise<TerminalError> {
  const { modes = [], program } = startup
  const by = execIn((await runAfterStartup({ ...startup, modes: [...modes, '-v', '-x'] }, ':')).stderr)
  if (by) return replaced(startup, by)
  const how = ending.signal ? `by ${ending.signal}` : `with status ${ending.exitCode}`
  const said = program.wrap ? `, unless launch did (${ending.stderr.trim().split('\n').at(-1)})` : ''
  return failure(startup, 'ESHELLEXIT', `made it exit ${how}${said}; mend that`)
}
