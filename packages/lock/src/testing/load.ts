// Loading the user's module in a child, the way that the parent would have loaded it.
import { createRequire } from 'node:module'
import { fileURLToPath, pathToFileURL } from 'node:url'

export type Exports = Record<string, unknown>

/** Node's and Bun's flags that decide how modules load. Others, such as --test or -e, would misdirect a child. */
const WITH_VALUE = /^(--import|--require|-r|--preload|--(experimental-)?loader|--conditions|-C)(=|$)/
const ALONE =
  /^--(no-)?(experimental-(strip-types|transform-types|require-module|detect-module)|strip-types|enable-source-maps|preserve-symlinks|warnings)$/

/** One of the package's own programs for child processes. */
export function ownModule(name: `#${string}`): URL {
  return pathToFileURL(createRequire(import.meta.url).resolve(name))
}

export function loaderFlags(flags: readonly string[]): string[] {
  return flags.flatMap((flag, index) => {
    if (!WITH_VALUE.test(flag)) return ALONE.test(flag) ? [flag] : []
    return flag.includes('=') ? [flag] : flags.slice(index, index + 2)
  })
}

export async function loadModule(url: string): Promise<Exports> {
  const module = await import(url).catch((error) => {
    if (error?.code !== 'ERR_UNKNOWN_FILE_EXTENSION') throw error
    // Hooks such as ts-node/register teach only `require` to read TypeScript.
    const load = createRequire(url)
    if (load.extensions['.ts']) return { default: load(fileURLToPath(url)) }
    error.message += `. A worker is loaded by Node, with this process's --import and --require flags but without a test runner's transforms. Give it a loader, as in env: { NODE_OPTIONS: '--import tsx' }, or name the built file.`
    throw error
  })
  // A CommonJS module that was compiled from ESM has its default export one level down.
  return module.default?.__esModule ? module.default : module
}
