import { fs, paths } from '@x/core'
import { expectFunctions, lazily } from '../dependency.js'

export type Callback<T = void> = (error: unknown, value?: T) => void

/** The calls through which proper-lockfile reaches the disk. */
export interface LibraryFs {
  mkdir(path: string, done: Callback): void
  stat(path: string, done: Callback<{ mtime: Date }>): void
  utimes(path: string, atime: Date, mtime: Date, done: Callback): void
  rmdir(path: string, done: Callback): void
}

interface LibraryOptions {
  stale: number
  update: number
  realpath: false
  lockfilePath: string
  fs: LibraryFs
  onCompromised(error: Error): void
}

export type Unlock = (done: Callback) => void

/** proper-lockfile's callback layer, which calls back at once if `fs` does. */
export interface Library {
  lock(file: string, options: LibraryOptions, done: Callback<Unlock>): void
}

/**
 * A plain `require` of proper-lockfile installs signal handlers and patches `process` and `fs`, through
 * two packages that we have no use for: we bring our own `fs`, and release at exit ourselves. So this
 * runs a private copy of its one main module without them, and leaves the application's copy alone.
 */
export const library = lazily<Library>({
  backend: 'advisory',
  name: 'proper-lockfile',
  range: '4',
  instead: 'lockfile() once no process uses proper-lockfile',
  load(main) {
    const file = paths.join(paths.dirname(main), 'lib', 'lockfile.js')
    const require = process.getBuiltinModule('node:module').createRequire(file)
    const standIns: Record<string, unknown> = { 'graceful-fs': fs, 'signal-exit': () => {} }
    const module = { exports: {} as Library }
    const run = process
      .getBuiltinModule('node:vm')
      .compileFunction(fs.readFileSync(file, 'utf8'), ['require', 'module', 'exports'], { filename: file })
    run((name: string) => standIns[name] ?? require(name), module, module.exports)
    return expectFunctions(module.exports, 'lock')
  },
})
