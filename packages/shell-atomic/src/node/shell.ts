// Finds a shell, and starts one with a script.
import { type ChildProcess, type IOType, type SpawnOptions, spawn } from 'node:child_process'
import { accessSync, constants, statSync } from 'node:fs'
import { constants as system } from 'node:os'
import { delimiter, isAbsolute, join, resolve } from 'node:path'
import type { Duplex, Writable } from 'node:stream'
import { invalid, type Shell } from '../options.js'
import { TerminalError } from './error.js'
import type { Environment } from './options.js'

export interface Program {
  /** Absolute. */
  path: string
  shell: Shell
  /** The caller's `launch`. */
  wrap?: ((argv: string[]) => readonly string[]) | undefined
}

/** For the tools that the host runs itself. */
export const toolEnvironment = (): Environment => ({ PATH: `/bin:/usr/bin:${process.env.PATH}` })

/** The dialect of the shell with this name or path, if it is one that we speak. */
export function dialectName(program: string): Shell | undefined {
  const name = /(?:^|[\\/])(bash|zsh|sh|dash|ash)[-.\d]*(?:\.exe)?$/i.exec(program)?.[1]?.toLowerCase()
  return name === 'bash' || name === 'zsh' || name === undefined ? name : 'sh'
}

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK)
    return statSync(path).isFile()
  } catch {
    return false
  }
}

/** A relative entry of PATH is passed over: the working directory may be a stranger's. */
export function locate(program: string, env: Environment): string {
  const places = (env.PATH ?? '/bin:/usr/bin').split(delimiter).filter((place) => isAbsolute(place))
  const paths = /[\\/]/.test(program) ? [resolve(program)] : places.map((place) => join(place, program))
  const found = paths.flatMap((path) => [path, `${path}.exe`]).find(isProgram)
  if (!found) throw new TerminalError('ENOENT', `cannot find ${program}; install it, or name another`)
  return found
}

/** The descriptor on which a shell talks with its host: one that no script is likely to take. dash has none above 9. */
export const channelOf = ({ shell }: Program): number => (shell === 'sh' ? 7 : 97)

/** The flags with which a shell reads no start-up file. */
export const bareFlags = ({ shell }: Program): string[] => ({ bash: ['--norc'], zsh: ['-f'], sh: [] })[shell]

type Setting = SpawnOptions & { env: Environment; stdio: (IOType | number)[] }

/** A detached shell has a session of its own, so it has no tty and all that it starts can be told apart; and a channel. */
export function spawnShell(program: Program, args: string[], setting: Setting): ChildProcess {
  const { path, wrap = (argv) => argv } = program
  const argv: unknown = wrap([path, ...args])
  if (!Array.isArray(argv) || argv.length === 0 || argv.some((word) => typeof word !== 'string'))
    throw invalid('launch', 'a function that returns a program and its arguments, as strings', argv)
  const gap = Array(channelOf(program) - setting.stdio.length).fill('ignore')
  const stdio = setting.detached ? [...setting.stdio, ...gap, 'pipe'] : setting.stdio
  const child = spawn(locate(argv[0], setting.env), argv.slice(1), { ...setting, stdio })
  // A shell that does not read or write has ended, and its status says why.
  for (const stream of child.stdio ?? []) stream?.on('error', () => {})
  return child
}

/** Passes on each message of `host.sh`, as Latin-1, and gives the channel. */
export function listen(child: ChildProcess, take: (fields: string[]) => void): Duplex | undefined {
  const fields = ['']
  return (child.stdio?.at(-1) as Duplex | undefined)?.on('data', (chunk: Buffer) => {
    const [rest, ...more] = chunk.toString('latin1').split('\0')
    fields.push(`${fields.pop()}${rest}`, ...more)
    while (fields.length > 5) take(fields.splice(0, 5))
  })
}

/** Through cat, because a shell reads a pipe one byte at a time. */
const readScript =
  '__SA_script=$(PATH=/bin:/usr/bin:$PATH; \\command cat <&3) || ' +
  '{ echo "shell-atomic: no script came on descriptor 3, which a wrapper must pass on" >&2; exit 126; }; ' +
  '\\exec 3<&-; \\eval "$__SA_script"'

/** Starts a shell that reads no start-up file, and waits to be fed. */
export function launch(program: Program, flags: string[], setting: Setting): ChildProcess {
  const args = [...bareFlags(program), ...flags, '-c', readScript]
  const child = spawnShell(program, args, { ...setting, stdio: [...setting.stdio, 'pipe'] })
  return child.once('exit', () => child.stdio[3]?.destroy())
}

/** With a descriptor of its own, a script may be of any length, is not in the process list, and leaves the input free. */
export const feed = (child: ChildProcess, script: string): void =>
  void (child.stdio?.[3] as Writable)?.end(script)

export interface Exit {
  exitCode: number | null
  signal: NodeJS.Signals | null
}

/** As a shell would report it. */
export function statusOf({ exitCode, signal }: Exit): number {
  return exitCode ?? 128 + system.signals[signal ?? 'SIGKILL']
}

/** Unlike `close`, this does not wait for background jobs that share the shell's output. */
export function exitOf(child: ChildProcess): Promise<Exit> {
  return new Promise((done, failed) => {
    child.once('error', failed).once('exit', (exitCode, signal) => done({ exitCode, signal }))
  })
}
