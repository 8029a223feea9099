// The copy of the user's directory: making it, and reading what a run has left in it.

import { isUtf8 } from 'node:buffer'
import { createHash } from 'node:crypto'
import * as fs from 'node:fs'
import { dirname, join, relative, resolve, sep } from 'node:path'
import { followLinks, isWithin } from './steps.js'

export const A_DIRECTORY = '(a directory)'

/** What is in each file, by its path from the top, with `/` on any system. */
export type Files = Map<string, string>

export const nameIn = (dir: string, path: string): string =>
  isWithin(path, dir) ? relative(dir, path).replaceAll(sep, '/') || '.' : path

function* walk(top: string, under = ''): Generator<[name: string, stats: fs.Stats]> {
  for (const entry of fs.readdirSync(join(top, under)).sort()) {
    const name = under ? `${under}/${entry}` : entry
    const stats = fs.lstatSync(join(top, name))
    yield [name, stats]
    if (stats.isDirectory()) yield* walk(top, name)
  }
}

export function remove(dir: string): void {
  fs.rmSync(dir, { recursive: true, force: true, maxRetries: 5 })
}

/** Makes `dir` a new copy of `source`, whose files have never been read. No link in it leads back there. */
export function refill(dir: string, source: string | undefined): void {
  remove(dir)
  fs.mkdirSync(dir)
  if (!source) return
  for (const [name, stats] of walk(source)) {
    const [from, to] = [join(source, name), join(dir, name)]
    if (stats.isDirectory()) fs.mkdirSync(to, { mode: stats.mode | 0o700 })
    else if (stats.isFile()) fs.copyFileSync(from, to)
    else if (stats.isSymbolicLink()) {
      const given = resolve(dirname(from), fs.readlinkSync(from))
      const target = isWithin(given, source) ? given : followLinks(given)
      fs.symlinkSync(isWithin(target, source) ? relative(dirname(from), target) || '.' : target, to)
    }
  }
  for (const [name] of walk(dir)) fs.lutimesSync(join(dir, name), 0, fs.lstatSync(join(source, name)).mtime)
}

/** The files that have been read since `refill`, where the disk keeps track. */
export const readSinceRefill = (dir: string): string[] =>
  [...walk(dir)].flatMap(([name, stats]) => (stats.isFile() && stats.atimeMs > 0 ? [name] : []))

/** Sockets and FIFOs hold nothing, and are left out. */
export function snapshot(dir: string): Files {
  const files: Files = new Map()
  // The mode of a new file, by the umask with which the directory was made.
  const usual = fs.statSync(dir).mode & 0o666
  for (const [name, stats] of walk(dir)) {
    const path = join(dir, name)
    if (stats.isDirectory()) files.set(name, A_DIRECTORY)
    else if (stats.isSymbolicLink()) files.set(name, `(a link to ${fs.readlinkSync(path)})`)
    else if (stats.isFile()) {
      const bytes = fs.readFileSync(path)
      const text = isUtf8(bytes)
        ? bytes.toString()
        : `(bytes ${createHash('sha256').update(bytes).digest('hex')})`
      const mode = stats.mode & 0o777
      files.set(name, mode === usual ? text : `${text}(mode ${mode.toString(8)})`)
    }
  }
  return files
}
