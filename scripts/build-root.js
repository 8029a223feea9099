// Builds @x/atomic, which is the four packages in one tarball. Each is copied to dist/, and reaches the others
// by a relative path, so that no package manager has an @x name to look up.
import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { dirname, join, relative } from 'node:path'

/** @param {string} dir */
const manifestOf = (dir) => JSON.parse(readFileSync(join(dir, 'package.json'), 'utf8'))

const SPECIFIER = /(?<=(?:from |import |import\(|require\()['"])@x\/([\w-]+)(?:\/([\w-]+))?(?=['"])/g

/** @param {string} path */
function makeRelative(path) {
  const extension = /\.c[jt]s$/.test(path) ? 'cjs' : 'js'
  const text = readFileSync(path, 'utf8').replace(SPECIFIER, (_, name, entry = 'index') => {
    const target = relative(dirname(path), join('dist', name, 'dist', `${entry}.${extension}`))
    return target.replaceAll('\\', '/').replace(/^(?!\.)/, './')
  })
  // Not every tool reads the "imports" of a nested package.json.
  writeFileSync(path, text.replace(/"#(testing-\w+)"/g, '"./$1.js"'))
}

export function buildRoot() {
  rmSync('dist', { recursive: true, force: true })
  const names = Object.keys(manifestOf('.').exports).flatMap((key) => /^\.\/([\w-]+)$/.exec(key)?.[1] ?? [])
  for (const name of names) {
    const [from, to] = [join('packages', name), join('dist', name)]
    const { version, type, sideEffects, files } = manifestOf(from)
    for (const part of files) cpSync(join(from, part), join(to, part), { recursive: true })
    writeFileSync(join(to, 'package.json'), `${JSON.stringify({ version, type, sideEffects })}\n`)
    for (const file of readdirSync(to, { recursive: true, encoding: 'utf8' })) {
      if (/\.c?[jt]s$/.test(file)) makeRelative(join(to, file))
    }
  }
}
