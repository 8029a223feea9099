import { spawn, spawnSync } from 'node:child_process'
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { type Shell, terminalScripts } from '@x/shell-atomic'
import { afterAll, describe, expect, onTestFinished } from 'vitest'
import { grantable, posix, program, testWith } from '../support/needs.js'
import { scratch } from '../support/scratch.js'

const which = (name) => spawnSync('sh', ['-c', 'command -v "$0"', name], { encoding: 'utf8' }).stdout?.trim()

// BusyBox and bash choose their behaviour by the name that they are started under.
const links = mkdtempSync(join(tmpdir(), 'x-shells-'))
afterAll(() => rmSync(links, { recursive: true, force: true }))
function startedAs(name, target) {
  const path = join(mkdtempSync(join(links, 'as-')), name)
  if (target && posix.present) symlinkSync(target, path)
  return path
}

const old = process.env.BASH32 ?? ''
const bash32 = grantable('bash 3.2', existsSync(old), 'set BASH32 to its absolute path')

/** `npm test` leaves the kinds of sh and the long sweeps to `sweeps.heavy.ts`. */
export const isHeavy = import.meta.env.MODE === 'heavy'

export const shells = [
  { name: 'bash', shell: 'bash' as Shell, path: which('bash'), need: program('bash') },
  { name: 'zsh', shell: 'zsh' as Shell, path: which('zsh'), need: program('zsh') },
  { name: 'dash', shell: 'sh' as Shell, path: which('dash'), need: program('dash') },
  { name: 'ash', shell: 'sh' as Shell, path: startedAs('ash', which('busybox')), need: program('busybox') },
  { name: 'bash 3.2', shell: 'bash' as Shell, path: old, need: bash32 },
  { name: 'bash 3.2 as sh', shell: 'sh' as Shell, path: startedAs('sh', old), need: bash32 },
].filter(({ shell }) => isHeavy || shell !== 'sh')

export const baseEnv = { PATH: '/usr/local/bin:/usr/bin:/bin', HOME: '/nonexistent', LANG: 'C.UTF-8' }

/** Starts a program in a process group of its own. `kill` signals that group; `printed` awaits some output. */
export function start(file, args, { env = {}, input = '' as string | Buffer | null, ...options } = {}) {
  const child = spawn(file, args, { env: { ...baseEnv, ...env }, detached: true, cwd: '/', ...options })
  const out = []
  const err = []
  child.stdout.on('data', (chunk) => out.push(chunk))
  child.stderr.on('data', (chunk) => err.push(chunk))
  child.stdin.on('error', () => {})
  if (input !== null) child.stdin.end(input)
  const done = new Promise((resolve, reject) => {
    child.on('error', reject)
    child.on('close', (status, signal) => {
      const bytes = Buffer.concat(out)
      resolve({ status, signal, bytes, stdout: bytes.toString(), stderr: Buffer.concat(err).toString() })
    })
  })
  const printed = (text) =>
    new Promise((resolve, reject) => {
      const look = () => Buffer.concat(out).includes(text) && resolve(undefined)
      child.stdout.on('data', look)
      look()
      done.then(({ stderr }) => reject(new Error(`ended before printing ${text}: ${stderr}`)))
    })
  const kill = (signal = 'SIGKILL') => {
    if (child.exitCode === null && child.signalCode === null) process.kill(-child.pid, signal)
  }
  onTestFinished(() => kill())
  return Object.assign(done, { child, printed, kill })
}

/** Resolves to the output of a process that must succeed in silence. */
export async function ok(running) {
  const { status, stdout, stderr } = await running
  expect({ status, stderr }).toEqual({ status: 0, stderr: '' })
  return stdout
}

function toolsFor(target) {
  const sh = (script, options = {}) => start(target.path, ['-c', script], options)
  /** A terminal made by a shell that first ran `profile`. */
  async function terminal({ profile = '', env = {}, ...options } = {}) {
    const home = scratch()
    const dir = options.dir ?? join(home, 'terminal')
    const scripts = terminalScripts({ shell: target.shell, executable: target.path, dir, ...options })
    await ok(sh(`${profile}\n${scripts.init()}`, { cwd: home, env }))
    const run = (command, call = {}, host = {}) => sh(scripts.wrap(command, call), host)
    let checkpoints = 0
    // A new pattern to exclude brings one about, which spares a test sixteen commands.
    const checkpoint = () => ok(start(`${dir}/run`, ['--exclude', `UNUSED_${checkpoints++}`, '--', ':']))
    const out = (...args) => ok(run(...args))
    return { home, dir, state: `${dir}/.shell-atomic`, scripts, run, out, checkpoint }
  }
  const test = testWith(posix, target.need)
  return { ...target, sh, terminal, test, sweep: isHeavy ? test : () => {} }
}

/** Declares the same tests for every shell. */
export function eachShell(declare, only = (_target) => true) {
  for (const target of shells.filter(only)) describe(target.name, () => declare(toolsFor(target)))
}

/** Every file below a directory, by its relative path, but for the count of starts. */
export function contents(dir) {
  const files = readdirSync(dir, { recursive: true, withFileTypes: true }).filter(
    (entry) => entry.isFile() && entry.name !== 'started',
  )
  const paths = files.map((entry) => join(entry.parentPath, entry.name))
  return Object.fromEntries(paths.map((path) => [path.slice(dir.length + 1), readFileSync(path, 'latin1')]))
}
