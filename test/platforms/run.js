// `npm run test:platforms [-- PART... --all --node 22 --minutes 30]` runs the tests for other systems, and says
// what it skipped. A run under Wine fails after that many minutes.
// The parts are wine (Windows builds of Node), macos (a simulation) and, only when named, branches and disks.
// Without --all it runs what fits in CI: the tests for each system, and those of the lock's interface.
import { spawnSync } from 'node:child_process'
import { join } from 'node:path'
import { parseArgs, stripVTControlCharacters } from 'node:util'
import { BRANCHES } from './branches.js'
import { macosEnv } from './macos.js'
import { LOCK_SUITES, SUITES, skipping, UNLIKE } from './suites.js'
import { cache, root, VITEST } from './tools.js'
import { withWine } from './wine.js'

const { values, positionals } = parseArgs({
  options: {
    all: { type: 'boolean' },
    node: { type: 'string', multiple: true, default: ['20', '22'] },
    minutes: { type: 'string' },
  },
  allowPositionals: true,
})
const minutes = Number(values.minutes ?? (values.all ? 90 : 15))
if (!(minutes > 0)) throw new Error(`--minutes must be a number above 0; got "${values.minutes}"`)
const results = []
const WINE = { wine: 'apt-get install wine wine64', micromamba: 'https://mamba.readthedocs.io' }
const GCC = { gcc: 'apt-get install gcc' }

function node(args, variables, stdio = 'inherit') {
  const env = { ...process.env, NO_SKIPS: '', ...variables }
  return spawnSync(process.execPath, args, { cwd: root, env, stdio, encoding: 'utf8' })
}

/** Says it at once, and again in the summary. */
function say(result) {
  console.log(result)
  results.push(result)
}

function report(what, passed) {
  say(`${passed ? 'passed ' : 'FAILED '} ${what}`)
  if (!passed) process.exitCode = 1
}

/** Whether all these programs are there. Under NO_SKIPS=1 a missing one fails the run. */
function has(what, remedies) {
  const isThere = (name) => spawnSync('sh', ['-c', 'command -v "$0"', name]).status === 0
  const missing = Object.keys(remedies).filter((name) => !isThere(name))
  for (const name of missing) say(`skipped ${what}: needs ${name} (${remedies[name]})`)
  if (missing.length > 0 && process.env.NO_SKIPS) process.exitCode = 1
  return missing.length === 0
}

function wine() {
  if (!has('Windows', WINE)) return
  const files = values.all ? [] : ['.windows.ts', ...LOCK_SUITES]
  const args = [...files, '-t', skipping(UNLIKE.win32, UNLIKE.wine)]
  withWine(minutes, (vitest) => {
    for (const major of values.node) {
      const { status, stdout } = vitest(major, args)
      console.log(stdout)
      report(`Node ${major} for Windows, under Wine`, status === 0)
    }
  })
}

function macos() {
  if (!has('macOS', GCC)) return
  const files = values.all ? SUITES : [...LOCK_SUITES, 'test/atomic-file/transform-file']
  const tests = skipping(UNLIKE.darwin, UNLIKE.simulatedMacos)
  const { status } = node([...VITEST, ...files, '-t', tests], macosEnv(cache('macos')))
  report('macOS, simulated', status === 0)
}

function branches() {
  function takeAway(system, vitest) {
    for (const [member, [file, name]] of Object.entries(BRANCHES[system])) {
      // A run that broke down, or found no such test, has neither verdict.
      const verdict = (WITHOUT) => {
        const { stdout } = vitest([file, '-t', name, '--testTimeout=60000'], { WITHOUT })
        return /Tests +\d+ (passed|failed)/.exec(stripVTControlCharacters(stdout))?.[1] ?? 'did not run'
      }
      const [whole, without] = [verdict(''), verdict(member)]
      const what = `${system}: "${name}" ${whole} with ${member}, and ${without} without`
      report(what, whole === 'passed' && without === 'failed')
    }
  }
  const under = (env) => (args, variables) => node([...VITEST, ...args], { ...env, ...variables }, 'pipe')
  takeAway(
    'linux',
    under({ NODE_OPTIONS: `--require ${JSON.stringify(join(import.meta.dirname, 'without.cjs'))}` }),
  )
  if (has("macOS's branches", GCC)) takeAway('darwin', under(macosEnv(cache('macos'))))
  if (has("Windows' branches", WINE))
    withWine(minutes, (vitest) => takeAway('win32', (...rest) => vitest(values.node[0], ...rest)))
}

function disks() {
  report('network and odd disks', node([join(import.meta.dirname, 'disks.js')]).status === 0)
}

const PARTS = { wine, macos, branches, disks }
for (const name of positionals.length > 0 ? positionals : ['wine', 'macos']) {
  if (!Object.hasOwn(PARTS, name)) throw new Error(`Expected ${Object.keys(PARTS).join(', ')}; got "${name}"`)
  PARTS[name]()
}
console.log(['', 'Summary', ...results].join('\n'))
