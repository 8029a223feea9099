// What a host may learn of a terminal's directory without starting a shell.
import { lstatSync, readFileSync, type Stats } from 'node:fs'
import type { Program } from './shell.js'

export interface Stored {
  program: Program
  /** The version of its code. */
  version: number
  /** The patterns that it was made with. */
  exclude: string[]
}

/** Windows has no user ids. */
function own(path: string): Stats | undefined {
  try {
    const stats = lstatSync(path)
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
  const path = /^#!(\S+)/.exec(readFileSync(`${state}/run`, 'utf8'))?.[1]
  if (!shell || !path) return undefined
  const loader = readFileSync(`${state}/runtime-1.${shell}`, 'utf8')
  const [, version = 1, patterns = ''] = /^# shell-atomic code (\d+)\n__sa_exclude='(.*?)'/.exec(loader) ?? []
  return { program: { path, shell }, version: Number(version), exclude: patterns.split('|') }
}
