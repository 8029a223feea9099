// `npm run test:platforms [-- PART...] [--all]` runs the tests for other systems, and says what it skipped.
// The parts are wine (Windows builds of Node), macos (a simulation) and, only when named, disks.
// Without --all it runs what fits in CI: the tests for each system, and those of the lock's interface.
import { spawnSync } from 'node:child_process'
import { closeSync, existsSync, openSync, readFileSync, rmSync } from 'node:fs'
import { createRequire } from 'node:module'
import { join } from 'node:path'
import { parseArgs } from 'node:util'
import { macosEnv } from './macos.js'
import { SUITES, skipping, UNLIKE_MACOS, UNLIKE_WINDOWS } from './suites.js'
import { cache } from './tools.js'

const { values, positionals } = parseArgs({ options: { all: { type: 'boolean' } }, allowPositionals: true })
const root = join(import.meta.dirname, '../..')
const vitest = [join(root, 'node_modules/vitest/vitest.mjs'), 'run', '--reporter=dot']
const results = []

function run(command, args, options) {
  return spawnSync(command, args, { cwd: root, stdio: 'inherit', ...options }).status === 0
}

function report(what, passed) {
  results.push(`${passed ? 'passed ' : 'FAILED '} ${what}`)
  if (!passed) process.exitCode = 1
}

/** Whether all these programs are there. Under NO_SKIPS=1 a missing one fails the run. */
function has(what, remedies) {
  const isThere = (name) => run('sh', ['-c', 'command -v "$0"', name], { stdio: 'ignore' })
  const missing = Object.keys(remedies).filter((name) => !isThere(name))
  for (const name of missing) results.push(`skipped ${what}: needs ${name} (${remedies[name]})`)
  if (missing.length > 0 && process.env.NO_SKIPS) process.exitCode = 1
  return missing.length === 0
}

function wine() {
  if (!has('Windows', { wine: 'apt-get install wine wine64', micromamba: 'https://mamba.readthedocs.io' }))
    return
  const home = cache('wine')
  const onWindows = (path) => `Z:${path}`
  const env = {
    ...process.env,
    WINEPREFIX: join(home, 'prefix'),
    WINEDEBUG: '-all',
    WINEDLLOVERRIDES: 'mscoree,mshtml=',
    NO_SKIPS: '',
    NODE_NO_WARNINGS: '1',
    NODE_PATH: onWindows(join(home, 'node_modules')),
    NODE_OPTIONS: `--require ${JSON.stringify(onWindows(join(import.meta.dirname, 'windows.cjs')))}`,
  }
  // The Windows build of Vitest's bundler needs a library that Wine 8 lacks.
  const { version } = createRequire(import.meta.url)('rolldown/package.json')
  const bundler = `@rolldown/binding-wasm32-wasi@${version}`
  run('npm', ['install', '--prefix', home, '--force', '--ignore-scripts', '--silent', bundler])
  run('wine', ['winecfg', '-v', 'win10'], { env, stdio: 'ignore' })

  for (const major of [20, 22]) {
    const prefix = join(home, `node${major}`)
    const create = 'create -y -q --platform win-64 -c conda-forge --no-deps'.split(' ')
    if (!existsSync(join(prefix, 'node.exe'))) run('micromamba', [...create, '-p', prefix, `nodejs=${major}`])
    const config = ['--config', 'test/platforms/wine.config.js', '--configLoader', 'native']
    const files = ['main.windows', ...(values.all ? SUITES : ['packages/lock/test/api'])]
    // Node under Wine cannot write to a Unix pipe.
    const log = join(home, 'log')
    const fd = openSync(log, 'w')
    const args = [join(prefix, 'node.exe'), ...vitest, ...config, ...files, ...skipping(UNLIKE_WINDOWS)]
    const passed = run('wine', args, { env, stdio: ['ignore', fd, fd] })
    closeSync(fd)
    console.log(readFileSync(log, 'utf8'))
    report(`Node ${major} for Windows, under Wine`, passed)
  }
  run('wineserver', ['--kill'], { env, stdio: 'ignore' })
  rmSync(env.WINEPREFIX, { recursive: true, force: true })
}

function macos() {
  if (!has('macOS', { gcc: 'apt-get install gcc' })) return
  const files = values.all ? SUITES : ['packages/lock/test/api', 'packages/atomic-file/test/transform-file']
  const env = { ...process.env, ...macosEnv(cache('macos')), NO_SKIPS: '' }
  report('macOS, simulated', run(process.execPath, [...vitest, ...files, ...skipping(UNLIKE_MACOS)], { env }))
}

function disks() {
  report('network and odd disks', run(process.execPath, [join(import.meta.dirname, 'disks.js')]))
}

const PARTS = { wine, macos, disks }
for (const name of positionals.length > 0 ? positionals : ['wine', 'macos']) {
  if (!Object.hasOwn(PARTS, name)) throw new Error(`Expected ${Object.keys(PARTS).join(', ')}; got "${name}"`)
  PARTS[name]()
}
console.log(results.join('\n'))
