// The last release, built from the repository's history. It needs no test runner, as the storm uses it too.
import { execFileSync, spawnSync } from 'node:child_process'
import { existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { fileURLToPath } from 'node:url'

const COMMIT = 'ab47281'
const PACKAGES = ['lock', 'atomic-file', 'atomic-json', 'shell-atomic']

const checkout = fileURLToPath(new URL('../..', import.meta.resolve('@x/lock/package.json')))
const cache = join(checkout, 'node_modules', '.cache', `x-${COMMIT}`)

export const hasRelease =
  spawnSync('git', ['cat-file', '-e', `${COMMIT}^{commit}`], { cwd: checkout }).status === 0
export const WITHOUT_RELEASE = `commit ${COMMIT}, which this checkout's history lacks`

/**
 * Gives two directories with the release's files. A program in `old` imports the released packages, and
 * the same program in `current` imports this checkout's.
 */
export function released() {
  if (!hasRelease) throw new Error(`The last release is ${WITHOUT_RELEASE}. Run "git fetch --unshallow".`)
  if (!existsSync(cache)) build()
  return { old: join(cache, 'old'), current: join(cache, 'current') }
}

function build() {
  mkdirSync(dirname(cache), { recursive: true })
  const work = mkdtempSync(`${cache}-`)
  const archive = execFileSync('git', ['archive', COMMIT], { cwd: checkout, maxBuffer: 2 ** 26 })
  for (const name of ['old', 'current']) {
    mkdirSync(join(work, name))
    execFileSync('tar', ['-xf', '-'], { cwd: join(work, name), input: archive })
  }
  const old = join(work, 'old')
  // The release's own build, less its slow last step, which only writes declarations.
  const script = join(old, 'scripts', 'build-package.js')
  writeFileSync(script, readFileSync(script, 'utf8').replace(/^execSync\('tsc'.*/m, ''))
  mkdirSync(join(old, 'node_modules', '@x'), { recursive: true })
  for (const name of PACKAGES) {
    execFileSync(process.execPath, [script], { cwd: join(old, 'packages', name) })
    renameSync(join(old, 'packages', name), join(old, 'node_modules', '@x', name))
  }
  try {
    renameSync(work, cache)
  } catch (error) {
    if (!existsSync(cache)) throw error
    // Another test file built it meanwhile.
    rmSync(work, { recursive: true })
  }
}
