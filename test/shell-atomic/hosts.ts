// Terminals that this process opens, as a user with a home of their own.
import { readFileSync, realpathSync, writeFileSync } from 'node:fs'
import { openTerminal } from '@x/shell-atomic/node'
import { expect, onTestFinished } from 'vitest'
import { scratch } from '../support/scratch.js'
import { baseEnv } from './shells.js'

/** A home whose interactive shells, of any kind, run `rc`. Gives the whole environment for them. */
export function homeWith(rc, home = realpathSync(scratch())) {
  for (const name of ['.bashrc', '.zshrc']) writeFileSync(`${home}/${name}`, `${rc}\n`)
  writeFileSync(`${home}/.bash_profile`, '. ~/.bashrc\n')
  return { ...baseEnv, HOME: home, ENV: `${home}/.bashrc`, TERM: 'dumb' }
}

const original = { ...process.env }
function replaceEnvironment(env) {
  for (const name of Object.keys(process.env)) delete process.env[name]
  Object.assign(process.env, env)
}

/** Gives this process that environment and no other, until the test ends. */
export function becomeHost(env) {
  replaceEnvironment(env)
  onTestFinished(() => replaceEnvironment(original))
}

/** Adds `out`, for the output of a command that must be silent otherwise, and `hold`, which stops one half way. */
export function helped(terminal) {
  onTestFinished(() => terminal.close())
  async function out(command, options = {}) {
    const { stdout, stderr } = await terminal.run(command, options)
    expect(stderr, command).toBe('')
    return stdout.trim()
  }
  async function hold(command, options = {}) {
    let running
    await new Promise((ready) => {
      const onOutput = (text) => text.includes('held') && ready(undefined)
      running = terminal.start(`${command}\necho held; read -r go; unset go`, { ...options, onOutput })
    })
    return () => {
      running.stdin.end('\n')
      return running.done
    }
  }
  return { ...terminal, out, hold }
}

/** `host` is added to the environment of this process. */
export async function open(shell, rc = '', { host = {}, ...options } = {}) {
  const env = homeWith(rc)
  becomeHost({ ...env, ...host })
  return { ...helped(await openTerminal({ shell, cwd: env.HOME, ...options })), home: env.HOME }
}

export function isAlive(pid) {
  try {
    return !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'))
  } catch {
    return false
  }
}
