import { spawnSync } from 'node:child_process'
import { closeSync, existsSync, openSync, readFileSync, rmSync } from 'node:fs'
import { createRequire } from 'node:module'
import { join } from 'node:path'
import { cache, root, VITEST } from './tools.js'

const onWindows = (path) => `Z:${path}`

/**
 * Sets Wine up for `work`, which is given a function that runs Vitest on a Windows build of Node. A program that
 * has lost its wineserver can wait for ever, so each is killed after `minutes`.
 */
export function withWine(minutes, work) {
  const limit = { timeout: Math.ceil(minutes * 60_000), killSignal: 'SIGKILL' }
  const home = cache('wine')
  const env = {
    ...process.env,
    WINEPREFIX: join(home, 'prefix'),
    WINEDEBUG: '-all',
    WINEDLLOVERRIDES: 'mscoree,mshtml=',
    NO_SKIPS: '',
    NODE_NO_WARNINGS: '1',
    NODE_PATH: onWindows(join(home, 'node_modules')),
  }
  const preload = `--require ${JSON.stringify(onWindows(join(import.meta.dirname, 'windows.cjs')))}`
  function must(command, ...args) {
    const { status, stderr } = spawnSync(command, args, { env, stdio: ['ignore', 'ignore', 'pipe'] })
    if (status !== 0) throw new Error(`${command} ${args.join(' ')} failed: ${stderr}`)
  }

  function vitest(major, args, variables) {
    const prefix = join(home, `node${major}`)
    const node = join(prefix, 'node.exe')
    const create = 'create -y -q --platform win-64 -c conda-forge --no-deps'.split(' ')
    if (!existsSync(node)) must('micromamba', ...create, '-p', prefix, `nodejs=${major}`)
    const config = ['--config', 'test/platforms/wine.config.js', '--configLoader', 'native']
    // Node under Wine cannot write to a Unix pipe.
    const log = join(home, 'log')
    const fd = openSync(log, 'w')
    const { status, error } = spawnSync('wine', [node, ...VITEST, ...config, ...args], {
      ...limit,
      cwd: root,
      env: { ...env, NODE_OPTIONS: preload, ...variables },
      stdio: ['ignore', fd, fd],
    })
    closeSync(fd)
    const note = error?.code === 'ETIMEDOUT' ? `\nKilled after ${minutes} minutes. See --minutes.` : ''
    return { status, stdout: readFileSync(log, 'utf8') + note }
  }

  // The Windows build of Vitest's bundler needs a library that Wine 8 lacks.
  const { version } = createRequire(import.meta.url)('rolldown/package.json')
  const bundler = `@rolldown/binding-wasm32-wasi@${version}`
  must('npm', 'install', '--prefix', home, '--force', '--ignore-scripts', bundler)
  try {
    spawnSync('wine', ['winecfg', '-v', 'win10'], { ...limit, env, stdio: 'ignore' })
    work(vitest)
  } finally {
    spawnSync('wineserver', ['--kill'], { ...limit, env, stdio: 'ignore' })
    rmSync(env.WINEPREFIX, { recursive: true, force: true })
  }
}
