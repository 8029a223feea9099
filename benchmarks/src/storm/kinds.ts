// The kinds of process that can share a storm's files.
import { spawnSync } from 'node:child_process'
import { released } from '../../../test/release/released.js'

export interface Kind {
  name: string
  /** The command that runs a JavaScript file. */
  runtime: string[]
  /** The directory whose node_modules has the packages, if they are not this checkout's. */
  packages?: string
}

export const CURRENT: Kind = { name: 'current', runtime: [process.execPath] }

function onPath(name: string, ...flags: string[]): Kind {
  if (spawnSync(name, ['--version']).status !== 0) throw new Error(`--with ${name} needs ${name} in PATH`)
  return { name, runtime: [name, ...flags] }
}

export const GUESTS: Record<string, () => Kind> = {
  released: () => ({ name: 'released', runtime: [process.execPath], packages: released().old }),
  bun: () => onPath('bun', '--no-install'),
  deno: () => onPath('deno', 'run', '--allow-all', '--no-lock', '--cached-only'),
}
