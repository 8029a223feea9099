import { codeOf } from '@x/core'
import { LockError } from '../errors.js'

/** A package that one backend needs, and what to tell someone who lacks it. */
export interface Dependency<Loaded> {
  backend: string
  name: string
  /** A version range that works. */
  range: string
  /** What else to use. */
  instead: string
  /** Gives the package. `file` is its main module, which has not been loaded yet. */
  load(file: string, require: NodeJS.Require): Loaded
}

/**
 * Gives a function that loads the package on its first call, without waiting. Bundlers cannot follow
 * this, so the package stays outside an application's bundle, and its absence breaks no build.
 */
export function lazily<Loaded>(dependency: Dependency<Loaded>): (path: string) => Loaded {
  let loaded: Loaded | undefined
  return (path) => {
    loaded ??= load(dependency, path)
    return loaded
  }
}

function load<Loaded>({ backend, name, range, instead, load }: Dependency<Loaded>, path: string): Loaded {
  let file: string | undefined
  try {
    // A CommonJS bundle has no import.meta.
    const require = process.getBuiltinModule('node:module').createRequire(import.meta.url ?? __filename)
    file = require.resolve(name)
    return load(file, require)
  } catch (cause) {
    const problem =
      !file && codeOf(cause) === 'MODULE_NOT_FOUND'
        ? 'is not installed'
        : `cannot be used (${String((cause as Error)?.message).split('\n')[0]})`
    const message = `The ${backend} backend needs ${name}, which ${problem}. Run "npm install ${name}@${range}", or use ${instead}.`
    throw new LockError('ELOCKBACKEND', path, message, { cause })
  }
}

/** For a `load` function: throws unless the package has these functions. */
export function expectFunctions<Loaded>(loaded: Loaded, ...names: (keyof Loaded & string)[]): Loaded {
  const missing = names.find((name) => typeof loaded?.[name] !== 'function')
  if (missing) throw new Error(`it has no function ${missing}`)
  return loaded
}
