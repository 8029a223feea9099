// Preloaded under Wine, to add what Windows does and Wine does not.
const fs = require('node:fs')
const { tmpdir } = require('node:os')
const { join } = require('node:path')
const { intercept } = require('../fixtures/intercept.js')

const { fstatSync, lstatSync, existsSync, linkSync } = fs
const pending = join(tmpdir(), 'x-delete-pending')
fs.mkdirSync(pending, { recursive: true })

const denied = (name, path) =>
  Object.assign(new Error(`EPERM: operation not permitted, ${name} '${path}'`), { code: 'EPERM', path })

/** Where the file at `path` is linked once it is deleted. The link keeps its number from being used again. */
function markOf(path) {
  try {
    const stats = lstatSync(path, { throwIfNoEntry: false })
    return stats?.isFile() ? join(pending, String(stats.ino)) : undefined
  } catch {
    return undefined
  }
}

/** Without POSIX deletion, a deleted file stays listed and refuses all access until it is closed. */
function deletePending({ name, args, path }, proceed) {
  if (typeof args[0] !== 'string' || !path.includes('x-test-')) return proceed()
  const mark = markOf(path)
  if (mark && existsSync(mark)) throw denied(name, path)
  const result = proceed()
  try {
    if (mark && (name === 'unlink' || name === 'rm') && markOf(path) === mark) linkSync(path, mark)
  } catch {}
  return result
}

/** With libuv 1.49 and 1.50 on Windows 11 24H2, a path and a descriptor give different devices. */
function twoDevices({ name }, proceed) {
  const stats = proceed()
  if (name === 'fstat') stats.dev += typeof stats.dev === 'bigint' ? 1n : 1
  return stats
}

/** A flush needs a handle that can write, which a directory's cannot, and a symlink needs a privilege. */
function refusals({ name, args, path }, proceed) {
  if (name === 'symlink' || (name === 'fsync' && fstatSync(args[0]).isDirectory())) throw denied(name, path)
  return proceed()
}

intercept(deletePending, twoDevices, refusals)
require('./without.cjs')
require('node:module').syncBuiltinESMExports()
