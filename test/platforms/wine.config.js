// Vitest under Wine. Its bundler runs there only as WebAssembly, which knows no Windows paths, so Node resolves.
import { existsSync } from 'node:fs'
import { isBuiltin } from 'node:module'
import { dirname, isAbsolute, resolve } from 'node:path'
import { fileURLToPath } from 'node:url'

const resolveByNode = {
  name: 'resolve-by-node',
  enforce: 'pre',
  resolveId(id, importer) {
    if (isBuiltin(id) || id.startsWith('/') || isAbsolute(id)) return null
    const named = id.startsWith('.')
      ? resolve(dirname(importer), id)
      : fileURLToPath(id.startsWith('file:') ? id : import.meta.resolve(id))
    return (existsSync(named) ? named : named.replace(/\.js$/, '.ts')).replaceAll('\\', '/')
  },
}

export default {
  plugins: [resolveByNode],
  oxc: { tsconfig: false },
  test: {
    include: ['test/**/*.test.ts', 'test/platforms/*.windows.ts'],
    testTimeout: 300_000,
    maxWorkers: 1,
    server: { deps: { external: [/\/dist\//] } },
  },
}
