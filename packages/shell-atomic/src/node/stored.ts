// What a host does with a terminal's directory without starting a shell.
import * as fs from 'node:fs'
import { TerminalError } from './error.js'
import type { Program } from './shell.js'

export interface Stored {
  program: Program
  /** The version of its code. */
  version: number
  /** The patterns that it was made with. */
  exclude: string[]
}

/** Windows has no user ids. */
export function own(path: string): fs.Stats | undefined {
  try {
    const stats = fs.lstatSync(path)
    return stats.uid === (process.geteuid?.() ?? stats.uid) && !stats.isSymbolicLink() ? stats : undefined
  } catch {
    return undefined
  }
}

/** The terminal in `dir`, if there is a whole one that is ours. If not, the init script either mends that or says why. */
export function readStored(dir: string): Stored | undefined {
  const state = `${dir}/.shell-atomic`
  const run = own(dir) && own(state) && own(`${dir}/run`)
  if (!run || run.ino !== own(`${state}/run`)?.ino) return undefined
  const shell = (['bash', 'zsh', 'sh'] as const).find((name) => own(`${state}/runtime-1.${name}`))
  const path = /^#!(\S+)/.exec(fs.readFileSync(`${state}/run`, 'utf8'))?.[1]
  if (!shell || !path) return undefined
  const loader = fs.readFileSync(`${state}/runtime-1.${shell}`, 'utf8')
  const [, version = 1, patterns = ''] = /^# shell-atomic code (\d+)\n__sa_exclude='(.*?)'/.exec(loader) ?? []
  return { program: { path, shell }, version: Number(version), exclude: patterns.split('|') }
}

/** Copies a terminal into an empty directory. Like any reader, it starts over if a checkpoint overtakes it. */
export function copyStored(dir: string, copy: string): void {
  const [from, to] = [`${dir}/.shell-atomic`, `${copy}/.shell-atomic`]
  const newest = (): number =>
    Math.max(...fs.readdirSync(`${from}/checkpoints`).map(Number).filter(Boolean), 0)
  const filter = (path: string): boolean => !/^\/(log|checkpoints|tmp\.\w+)\//.test(path.slice(from.length))
  const copyFile = (name: string): void => fs.cpSync(`${from}/${name}`, `${to}/${name}`)
  for (let attempt = 0; attempt < 200; attempt++) {
    try {
      const at = newest()
      fs.rmSync(to, { recursive: true, force: true })
      fs.cpSync(from, to, { recursive: true, preserveTimestamps: true, filter })
      copyFile(`checkpoints/${at}`)
      for (let next = at + 1; own(`${from}/log/${next}`); next++) copyFile(`log/${next}`)
      if (newest() === at) return void fs.linkSync(`${to}/run`, `${copy}/run`)
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'ENOENT') throw error
    }
  }
  throw new TerminalError('ETERMINAL', `the terminal in ${dir} is gone or damaged; open another`)
}
