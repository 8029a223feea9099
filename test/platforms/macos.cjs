// Preloaded, with macos.c, to make Linux answer as the sources of XNU and libuv say that macOS does.
const fs = require('node:fs')
const { tmpdir } = require('node:os')
const { basename, dirname, join } = require('node:path')

require('../fixtures/registry.cjs').usePlatform('darwin')
require('./without.cjs')

// Names ignore case and Unicode form, and new ones are stored decomposed, as on HFS+.
const { lstatSync, readdirSync } = fs
const fold = (name) => name.normalize('NFD').toLowerCase()
const scratch = join(tmpdir(), 'x-test-')

function stored(path) {
  if (typeof path !== 'string' || !path.startsWith(scratch)) return path
  try {
    if (lstatSync(path, { throwIfNoEntry: false })) return path
    const [directory, name] = [stored(dirname(path)), basename(path)]
    const known = fs.existsSync(directory) && readdirSync(directory).find((each) => fold(each) === fold(name))
    const decomposed = name.normalize('NFD')
    const spelling = known || (Buffer.byteLength(decomposed) > 255 ? name : decomposed)
    return `${directory}/${spelling}${path.endsWith('/') ? '/' : ''}`
  } catch {
    return path
  }
}

function respell(owner, name) {
  const original = owner[name]
  if (!original) return
  const paths = /^(rename|link|copyFile)/.test(name) ? 2 : 1
  const call = (...args) => original(...args.map((arg, i) => (i < paths ? stored(arg) : arg)))
  owner[name] = Object.defineProperties(call, Object.getOwnPropertyDescriptors(original))
}

respell(fs.realpathSync, 'native')
const BY_PATH =
  'open readFile writeFile stat lstat statfs readdir readlink realpath mkdir rmdir unlink rename link'
for (const name of `${BY_PATH} copyFile chmod lchown utimes lutimes rm`.split(' ')) {
  respell(fs, name)
  respell(fs, `${name}Sync`)
  respell(fs.promises, name)
}

// Temporary files are on the start-up disk, where Linux may have a tmpfs.
for (const name of ['statfs', 'statfsSync']) {
  const statfs = fs[name]
  fs[name] = (path, ...rest) => statfs(path === '/' ? tmpdir() : path, ...rest)
}

// mkdir masks the sticky bit.
for (const name of ['mkdir', 'mkdirSync']) {
  const mkdir = fs[name]
  fs[name] = (path, mode, ...rest) => mkdir(path, typeof mode === 'number' ? mode & 0o777 : mode, ...rest)
}

// FSEvents tells of a directory's children, and libuv drops the event for the directory itself.
const { watch } = fs
fs.watch = (path, ...rest) => {
  const watcher = watch(stored(path), ...rest)
  if (!lstatSync(stored(path), { throwIfNoEntry: false })?.isDirectory()) return watcher
  const { emit } = watcher
  watcher.emit = (event, ...args) =>
    event === 'change' && args[1] === basename(path) ? false : emit.call(watcher, event, ...args)
  return watcher
}

require('node:module').syncBuiltinESMExports()
