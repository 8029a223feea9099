// Builds @x/atomic, which is the four packages in one tarball. Each is copied to dist/.
import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'

/** @param {string} dir */
const manifestOf = (dir) => JSON.parse(readFileSync(join(dir, 'package.json'), 'utf8'))

/** Not every tool reads the "imports" of a nested package.json. @param {string} path */
function makeRelative(path) {
  writeFileSync(path, readFileSync(path, 'utf8').replace(/"#(testing-[\w-]+)"/g, '"./$1.js"'))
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
