import fs from 'node:fs'
import { dirname, join } from 'node:path'
import { publishDirectory, writeFile, writeFileSync } from '@x/atomic-file'
import { onTestFinished, vi } from 'vitest'
import { intercept as interceptAll } from '../fixtures/intercept.js'
import { fileWith } from '../support/scratch.js'

export const NOBODY = 65534

/** Both forms of `writeFile`, each giving a promise. */
export const writers = [
  ['writeFile', writeFile],
  ['writeFileSync', async (...args) => writeFileSync(...args)],
]

/** A new directory with one file in it. */
export function oldFile(content = 'old', mode = 0o644) {
  const file = fileWith(content, 'file')
  fs.chmodSync(file, mode)
  return { dir: dirname(file), file }
}

export const text = (file) => fs.readFileSync(file, 'utf8')
export const names = (dir) => fs.readdirSync(dir).sort()
export const modeOf = (file) => fs.statSync(file).mode & 0o7777
export const ownerOf = (file) => [fs.statSync(file).uid, fs.statSync(file).gid]
export const failure = (code) => Object.assign(new Error(`${code}: injected`), { code, syscall: 'injected' })

export function gate() {
  let open = (_?) => {}
  const opened = new Promise((resolve) => {
    open = resolve
  })
  return { open, opened }
}

/**
 * Calls `before` with the arguments of each call of one file operation, until the test ends. It may throw to
 * fail the call, or return other arguments. Gives the function that stops it.
 */
export function intercept(operation, before) {
  const stop = interceptAll(({ name, args }, proceed) => {
    const changed = name === operation && before(...args)
    if (Array.isArray(changed)) Object.assign(args, changed)
    return proceed()
  })
  onTestFinished(stop)
  return stop
}

/** Runs `work` with another user's rights. Needs root. */
export async function asUser(uid, work, groups = []) {
  const before = process.getgroups()
  // The real id must stay 0 for the way back, but libraries go by it.
  const realId = vi.spyOn(process, 'getuid').mockReturnValue(uid)
  process.setgroups(groups)
  process.setegid(uid)
  process.seteuid(uid)
  try {
    return await work()
  } finally {
    realId.mockRestore()
    process.seteuid(0)
    process.setegid(0)
    process.setgroups(before)
  }
}

export function withUmask(mask) {
  const before = process.umask(mask)
  onTestFinished(() => void process.umask(before))
}

export function pretendWindows() {
  const real = Object.getOwnPropertyDescriptor(process, 'platform')
  Object.defineProperty(process, 'platform', { value: 'win32' })
  onTestFinished(() => void Object.defineProperty(process, 'platform', real))
}

/** Publishes a release that holds its version in a file, and gives its path. */
export async function publish(releases, version, options?) {
  const build = (dir) => fs.writeFileSync(join(dir, 'version'), version)
  return (await publishDirectory(releases, build, options)).path
}

export function versions(releases) {
  const found = names(releases).filter((name) => name.startsWith('r1-'))
  return found.map((name) => text(join(releases, name, 'version'))).sort()
}
