import { spawnSync } from 'node:child_process'
import { mkdirSync } from 'node:fs'
import { join } from 'node:path'

export const root = join(import.meta.dirname, '../..')
export const VITEST = [join(root, 'node_modules/vitest/vitest.mjs'), 'run', '--reporter=dot']

/** A directory for downloads that outlasts a run. */
export function cache(name) {
  const directory = join(root, 'node_modules/.cache/platforms', name)
  mkdirSync(directory, { recursive: true })
  return directory
}

export const missingPackages = (names) =>
  names.filter((name) => spawnSync('dpkg', ['-s', name], { stdio: 'ignore' }).status !== 0)
