// Releases, built from the repository's history. It needs no test runner, as the storm uses it too.
import { execFileSync, spawnSync } from 'node:child_process'
import fs from 'node:fs'
import { dirname, join } from 'node:path'
import { fileURLToPath } from 'node:url'

/** Each release's commit, the last one last. */
export const RELEASES = { '0.1.0': 'ab47281', '0.2.0': '0882f4a' }
const LAST = RELEASES['0.2.0']
const PACKAGES = ['lock', 'atomic-file', 'atomic-json', 'shell-atomic']

const checkout = fileURLToPath(new URL('../..', import.meta.resolve('@x/lock/package.json')))

export const hasRelease =
  spawnSync('git', ['cat-file', '-e', `${LAST}^{commit}`], { cwd: checkout }).status === 0
export const WITHOUT_RELEASE = `commit ${LAST}, which this checkout's history lacks`

/**
 * Gives two directories with a release's files. A program in `old` imports the released packages, and
 * the same program in `current` imports this checkout's.
 */
export function released(commit = LAST) {
  if (!hasRelease) throw new Error(`The last release is ${WITHOUT_RELEASE}. Run "git fetch --unshallow".`)
  const cache = join(checkout, 'node_modules', '.cache', `x-release-${commit}`)
  if (!fs.existsSync(cache)) build(commit, cache)
  return { old: join(cache, 'old'), current: join(cache, 'current') }
}

/** @param {string} commit @param {string} cache */
function build(commit, cache) {
  fs.mkdirSync(dirname(cache), { recursive: true })
  const work = fs.mkdtempSync(`${cache}-`)
  const archive = execFileSync('git', ['archive', commit], { cwd: checkout, maxBuffer: 2 ** 26 })
  for (const name of ['old', 'current']) {
    fs.mkdirSync(join(work, name))
    execFileSync('tar', ['-xf', '-'], { cwd: join(work, name), input: archive })
  }
  const old = join(work, 'old')
  // The release's own build, less its slow last step, which only writes declarations.
  const script = join(old, 'scripts', 'build-package.js')
  fs.writeFileSync(script, fs.readFileSync(script, 'utf8').replace(/^execSync\('tsc'.*/ms, ''))
  fs.mkdirSync(join(old, 'node_modules', '@x'), { recursive: true })
  for (const name of fs.readdirSync(join(old, 'packages'))) {
    fs.symlinkSync(join('..', '..', 'packages', name), join(old, 'node_modules', '@x', name))
  }
  for (const name of PACKAGES) execFileSync(process.execPath, [script], { cwd: join(old, 'packages', name) })
  try {
    fs.renameSync(work, cache)
  } catch (error) {
    if (!fs.existsSync(cache)) throw error
    // Another test file built it meanwhile.
    fs.rmSync(work, { recursive: true })
  }
}
