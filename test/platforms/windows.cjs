// Preloaded under Wine, to add what Windows does and Wine does not.
const children = require('node:child_process')
const fs = require('node:fs')
const { tmpdir } = require('node:os')
const { dirname, join } = require('node:path')
const { intercept } = require('../fixtures/intercept.js')

const { fstatSync, lstatSync, existsSync, linkSync, mkdirSync, renameSync, unlinkSync } = fs
const pending = join(tmpdir(), 'x-delete-pending')

const denied = (name, path) =>
  Object.assign(new Error(`EPERM: operation not permitted, ${name} '${path}'`), { code: 'EPERM', path })

function fileAt(path) {
  try {
    const stats = lstatSync(path, { throwIfNoEntry: false })
    return stats?.isFile() ? stats : undefined
  } catch {
    return undefined
  }
}

/** Where a file is linked once it is deleted. Wine reads a whole directory to find a name missing, so there are many. */
const markOf = ({ ino }) => join(pending, String(ino % 61), String(ino))

/** A new file can have the name and the inode of one that was deleted a moment ago. */
const isSame = (found, file) => ['ino', 'mtimeMs', 'size'].every((field) => found?.[field] === file[field])

function mark(path, file) {
  const link = `${markOf(file)}.${process.pid}`
  mkdirSync(dirname(link), { recursive: true })
  linkSync(path, link)
  if (isSame(fileAt(link), file)) renameSync(link, markOf(file))
  else unlinkSync(link)
}

/** Without POSIX deletion, a deleted file stays listed and refuses all access until it is closed. */
function deletePending({ name, args, path }, proceed) {
  if (typeof args[0] !== 'string' || !path.includes('x-test-')) return proceed()
  const file = fileAt(path)
  if (file?.nlink > 1 && existsSync(markOf(file))) throw denied(name, path)
  const result = proceed()
  try {
    if (file && (name === 'unlink' || name === 'rm') && isSame(fileAt(path), file)) mark(path, file)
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

// Wine now and then fails to start a process, with no cause given.
for (const name of ['spawn', 'fork']) {
  const start = children[name]
  children[name] = (...args) => {
    try {
      return start(...args)
    } catch (error) {
      if (error.code !== 'UNKNOWN') throw error
      return start(...args)
    }
  }
}

intercept(deletePending, twoDevices, refusals)
require('./without.cjs')
require('node:module').syncBuiltinESMExports()
