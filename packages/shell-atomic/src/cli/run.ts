import { type StdioOptions, spawn } from 'node:child_process'
import { accessSync, constants, lstatSync, type Stats, statSync } from 'node:fs'
import { constants as os } from 'node:os'
import { delimiter, resolve } from 'node:path'
import { runtimeName, stateName } from '../terminal/layout.js'
import { type Arguments, shellOf } from './arguments.js'

const forwarded = ['SIGHUP', 'SIGINT', 'SIGQUIT', 'SIGTERM'] as const

/** Resolves to the status that a shell would report. Signals that would end us go to the child instead. */
function execute(file: string, args: string[], stdio: StdioOptions): Promise<number> {
  const forward = (signal: NodeJS.Signals): void => void child.kill(signal)
  for (const signal of forwarded) process.on(signal, forward)
  const child = spawn(file, args, { stdio })
  return new Promise<number>((done, failed) => {
    child.on('error', failed)
    child.on('exit', (status, signal) => done(status ?? 128 + os.signals[signal ?? 'SIGKILL']))
  }).finally(() => {
    for (const signal of forwarded) process.off(signal, forward)
  })
}

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK)
    return statSync(path).isFile()
  } catch {
    return false
  }
}

function locate(program: string): string {
  const places = program.includes('/') ? ['.'] : (process.env.PATH ?? '/bin:/usr/bin').split(delimiter)
  const found = places.map((place) => resolve(place, program)).find(isProgram)
  if (!found) throw new Error(`cannot find ${program}; install it, or name another shell with --shell`)
  return found
}

function own(path: string): Stats | undefined {
  try {
    const stats = lstatSync(path)
    return stats.uid === process.geteuid?.() && !stats.isSymbolicLink() ? stats : undefined
  } catch {
    return undefined
  }
}

/** Whether DIR/run is safe to start. If it is not, the init script either mends that or says why. */
function isReady(dir: string, args: Arguments): boolean {
  const run = own(dir) && own(`${dir}/run`)
  if (!run || run.ino !== own(`${dir}/${stateName}/run`)?.ino) return false
  return (
    !args.flags.has('shell') || own(`${dir}/${stateName}/${runtimeName(shellOf(args).shell)}`) !== undefined
  )
}

/** Sets the terminal up if need be, then hands the call to DIR/run. A profile's output is not the command's. */
export async function run(
  args: Arguments,
  dir: string,
  init: (executable: string) => string,
): Promise<number> {
  if (!isReady(dir, args)) {
    const executable = locate(shellOf(args).program)
    const login = args.flags.has('no-login') ? [] : ['-l']
    const status = await execute(
      executable,
      [...login, '-c', init(executable)],
      ['ignore', 'ignore', 'inherit'],
    )
    if (status !== 0) return status
    if (!isReady(dir, args)) throw new Error(`${executable} ended before it set ${dir} up; try --no-login`)
  }
  const passed = ['cwd', 'env', 'marker', 'exclude'].flatMap((name) =>
    (args.flags.get(name) ?? []).flatMap((value) => [`--${name}`, value]),
  )
  if (args.flags.has('definitions')) passed.push('--definitions')
  return execute(`${dir}/run`, [...passed, '--', ...args.words], 'inherit')
}
