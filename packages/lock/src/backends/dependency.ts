// Loads the packages that only some backends need. Bundlers cannot follow this, so such a package stays
// outside an application's bundle unless it is passed in, and its absence breaks no build.
import { fs, isObject, paths, type Rule, variable } from '@x/core'
import { LockError } from '../errors.js'

/** A package that one backend needs, and what to tell someone who lacks it. */
export interface Dependency<Loaded> {
  backend: string
  /** Packages of which the first that is installed is used. */
  names: [string, ...string[]]
  /** A version range that works, for the first of them. */
  range: string
  /** The option by which it can be passed in. */
  option: string
  /** What else to use. */
  instead: string
  /** Throws if this version must not even be loaded. */
  checkVersion?(major: number, minor: number): void
  /** Throws if the module is not as expected. */
  adapt(module: unknown, name: string): Loaded
}

export const aModule: Rule = [
  'the imported package',
  (value) => isObject(value) || typeof value === 'function',
]

/** Gives a function that adapts the module that it is `given`, or else the installed one, once. */
export function lazily<Loaded>(dependency: Dependency<Loaded>): (path: string, given?: object) => Loaded {
  const adapted = new WeakMap<object, Loaded>()
  return (path, given) => {
    const loaded = adapted.get(given ?? dependency) ?? load(dependency, path, given)
    adapted.set(given ?? dependency, loaded)
    return loaded
  }
}

function load<Loaded>(dependency: Dependency<Loaded>, path: string, given: object | undefined): Loaded {
  const { backend, names, range, option, instead } = dependency
  const refusal = (problem: string, cause?: unknown): LockError => {
    const remedy = `Run "npm install ${names[0]}@${range}" (in a bundle, also pass it as "${option}"), or use ${instead}.`
    const message = `The ${backend} backend needs ${names.join(' or ')}, which ${problem}. ${remedy}`
    return new LockError('ELOCKBACKEND', path, message, cause === undefined ? {} : { cause })
  }
  try {
    if (given) return dependency.adapt('default' in given ? given.default : given, names[0])
    for (const name of names) {
      const home = findPackage(name)
      if (!home) continue
      const manifest = paths.join(home, 'package.json')
      const [major = 0, minor = 0] = String(JSON.parse(fs.readFileSync(manifest, 'utf8')).version).split('.')
      dependency.checkVersion?.(Number(major), Number(minor))
      return dependency.adapt(requireFrom(manifest)(name), name)
    }
  } catch (cause) {
    throw refusal(`cannot be used (${String((cause as Error)?.message).split('\n')[0]})`, cause)
  }
  throw refusal('is not installed')
}

function requireFrom(file: string): NodeJS.Require {
  return process.getBuiltinModule('node:module').createRequire(file)
}

/**
 * The package's directory: in a node_modules above this code, or in an absolute one of NODE_PATH. We look
 * ourselves, since `require` may go on to the working directory, and under Bun to the registry.
 */
function findPackage(name: string): string | undefined {
  const file = ownFile()
  if (!file || !paths.isAbsolute(file)) return undefined
  if (process.versions.pnp) return askYarn(name, file)
  const places: string[] = []
  for (let at = file; at !== paths.dirname(at); at = paths.dirname(at)) {
    places.push(paths.join(paths.dirname(at), 'node_modules'))
  }
  places.push(...(variable('NODE_PATH') ?? '').split(paths.delimiter).filter(paths.isAbsolute))
  const found = places.find((place) => fs.existsSync(paths.join(place, name, 'package.json')))
  return found && paths.join(found, name)
}

/** Plug'n'Play has no node_modules. It throws for a package that the application does not list. */
function askYarn(name: string, file: string): string | undefined {
  try {
    return requireFrom(file)('pnpapi').resolveToUnqualified(name, file)
  } catch {
    return undefined
  }
}

const CALLER = 'Error.prepareStackTrace = (_, frames) => frames[1]?.getFileName(); () => new Error().stack'

/**
 * Where this code is now, as the stack has it: bundlers replace the usual names for that with a path of the
 * machine that built it. A new context has an `Error` of its own, so the application's is not touched.
 */
function ownFile(): string | undefined {
  const name: string | undefined = process.getBuiltinModule('node:vm').runInNewContext(CALLER)()
  return name?.startsWith('file:') ? process.getBuiltinModule('node:url').fileURLToPath(name) : name
}

/** For an `adapt` function: throws unless the module has these functions. */
export function expectFunctions<Loaded>(module: unknown, ...names: (keyof Loaded & string)[]): Loaded {
  const missing = names.find((name) => typeof (module as Loaded | undefined)?.[name] !== 'function')
  if (missing) throw new Error(`it has no function ${missing}`)
  return module as Loaded
}
