import { fileURLToPath } from 'node:url'
import { buildSync } from 'esbuild'
import type { Work } from './work.js'

const from = (library: string, names: string): string => `export { ${names} } from '${library}';`
const LOCK = from('proper-lockfile', 'lock')
const WRITE = from('write-file-atomic', 'default')

/** What a program imports for each job: from us, and then from the others. */
const IMPORTS = {
  'update: mutate': from('@x/atomic-json', 'mutate'),
  'update: proper-lockfile, write-file-atomic': LOCK + WRITE,
  'update: fs-safe': from('@openclaw/fs-safe/store', 'jsonStore'),
  'write: writeFile': from('@x/atomic-file', 'writeFile'),
  'write: @x/write-file-atomic': from('@x/write-file-atomic', 'default'),
  'write: write-file-atomic': WRITE,
  'write: atomically': from('atomically', 'writeFile'),
  'write: fs-safe': from('@openclaw/fs-safe/atomic', 'replaceFileAtomic'),
  'lock: withLock': from('@x/lock', 'withLock'),
  'lock: proper-lockfile': LOCK,
  'lock: fs-safe': from('@openclaw/fs-safe/file-lock', 'withFileLock'),
}

function minifiedKb(contents: string): number {
  const { outputFiles } = buildSync({
    stdin: { contents, resolveDir: fileURLToPath(new URL('.', import.meta.url)) },
    bundle: true,
    minify: true,
    platform: 'node',
    format: 'esm',
    write: false,
  })
  return (outputFiles[0]?.contents.length ?? Number.NaN) / 1000
}

export const bundles: Work = {
  name: 'minified bundle',
  measure: async () =>
    Object.entries(IMPORTS).map(([contender, code]) => ({
      work: bundles.name,
      contender,
      kb: minifiedKb(code),
    })),
}
