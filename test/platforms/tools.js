import { spawnSync } from 'node:child_process'
import { mkdirSync } from 'node:fs'
import { join } from 'node:path'

/** A directory for downloads that outlasts a run. */
export function cache(name) {
  const directory = join(import.meta.dirname, '../../node_modules/.cache/platforms', name)
  mkdirSync(directory, { recursive: true })
  return directory
}

export const missingPackages = (names) =>
  names.filter((name) => spawnSync('dpkg', ['-s', name], { stdio: 'ignore' }).status !== 0)
