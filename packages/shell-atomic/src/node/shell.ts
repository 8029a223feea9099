// Finds a shell, and starts one with a script.
import { type ChildProcess, type IOType, spawn } from 'node:child_process'
import { accessSync, constants, statSync } from 'node:fs'
import { constants as system } from 'node:os'
import { delimiter, isAbsolute, join, resolve } from 'node:path'
import type { Writable } from 'node:stream'
import type { Shell } from '../options.js'
import { TerminalError } from './error.js'

export type Environment = Readonly<Record<string, string | undefined>>

export interface Program {
  /** Absolute. */
  path: string
  shell: Shell
}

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
  if (!found) throw new TerminalError('ENOENT', `cannot find ${program}; install it, or name another shell`)
  return found
}

/** Through cat, because a shell reads a pipe one byte at a time. */
const readScript =
  '__SA_script=$(PATH=/bin:/usr/bin:$PATH; \\command cat <&3); \\exec 3<&-; \\eval "$__SA_script"'

interface Launch {
  cwd?: string
  env: Environment
  stdio: (IOType | number)[]
  /** In a session of its own, the shell has no controlling terminal, and all that it starts can be told apart. */
  detached: boolean
}

/**
 * Starts a shell that reads no start-up file. The script goes by a descriptor of its own, so it may be of any length,
 * stays out of the process list, and leaves standard input to the command.
 */
export function launch(
  { path, shell }: Program,
  script: string,
  { stdio, ...options }: Launch,
): ChildProcess {
  const bare = { bash: ['--norc'], zsh: ['-f'], sh: [] }[shell]
  const child = spawn(path, [...bare, '-c', readScript], { ...options, stdio: [...stdio, 'pipe'] })
  // A shell that has not read its script has ended, and its status says why.
  const channel = child.stdio?.[3] as Writable | null | undefined
  channel?.on('error', () => {}).end(script)
  child.once('exit', () => channel?.destroy())
  return child
}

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
