import { badArgument, fs, isObject, paths } from '@x/core'
import { isBackend } from './acquire/options.js'
import type { Backend } from './backend.js'
import { lockfile } from './backends/lockfile/backend.js'

const BUILT_IN: Record<string, () => Promise<Backend>> = {
  lockfile: async () => lockfile(),
  flock: async () => (await import('./flock.js')).flock(),
  fcntl: async () => (await import('./fcntl.js')).fcntl(),
  advisory: async () => (await import('./advisory.js')).advisory(),
  postgres: async () => (await import('./postgres.js')).postgres(),
  redis: async () => (await import('./redis.js')).redis(),
}

/**
 * The backend that `--backend` names: a built-in one, or the path of a module whose default export is a
 * backend or a function that gives one. A bare word is never looked up as a package or a file.
 */
export async function loadBackend(name: string): Promise<Backend> {
  if (Object.hasOwn(BUILT_IN, name)) return (BUILT_IN[name] as () => Promise<Backend>)()
  if (!/[\\/]|\.[cm]?[jt]s$/.test(name)) {
    const names = Object.keys(BUILT_IN).join(', ')
    throw badArgument(
      `--backend must be one of ${names}, or a module's path such as ./backend.js; got "${name}"`,
    )
  }
  const { fileURLToPath, pathToFileURL } = process.getBuiltinModule('node:url')
  const path = name.startsWith('file:') ? fileURLToPath(name) : paths.resolve(name)
  if (!fs.statSync(path, { throwIfNoEntry: false })?.isFile())
    throw badArgument(`--backend: there is no file ${path}`)
  let exported: unknown = await import(/* webpackIgnore: true */ /* @vite-ignore */ pathToFileURL(path).href)
  // CommonJS that was compiled from an ES module has its default export one level down.
  while (isObject(exported) && !isBackend(exported) && exported.default !== exported)
    exported = exported.default
  const backend: unknown = typeof exported === 'function' ? await exported() : exported
  if (isBackend(backend)) return backend
  throw badArgument(
    `--backend: the default export of ${path} must be a backend, or a function that gives one`,
  )
}
