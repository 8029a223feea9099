// Builds the package in the current directory: each file that its package.json names in dist/, from the
// file of that name in src/, as an ES module (.js) or as CommonJS (.cjs), with declarations.
//
// A package carries what it uses of the others, built from their source, so that its tarball installs alone.
import { execSync } from 'node:child_process'
import { existsSync, readFileSync, rmSync } from 'node:fs'
import { isAbsolute } from 'node:path'
import { fileURLToPath } from 'node:url'
import { rolldown } from 'rolldown'
import { finishDeclarations, sourceOf } from './declarations.js'
import { pureConstants } from './pure.js'

const text = readFileSync('package.json', 'utf8')
const manifest = JSON.parse(text)

/** The benchmarks are private, and use the packages as they are shipped. @type {import('rolldown').Plugin} */
const layers = {
  name: 'layers',
  resolveId(id, importer) {
    if (!importer || id.startsWith('.') || isAbsolute(id)) return
    return id.startsWith('@x/') && !manifest.private ? this.resolve(sourceOf(id)) : { id, external: true }
  },
}

/** One character past ASCII makes V8 hold and scan the whole file at two bytes each. @type {import('rolldown').Plugin} */
const ascii = {
  name: 'ascii',
  generateBundle(_, files) {
    const escaped = (/** @type {string} */ unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`
    for (const file of Object.values(files))
      if (file.type === 'chunk') file.code = file.code.replace(/[\u0080-\uffff]/g, escaped)
  },
}

/** The sources of the files that package.json names. @param {string} extension */
function entriesFor(extension) {
  const named = text.matchAll(new RegExp(`"\\./dist/([\\w-]+)\\.${extension}"`, 'g'))
  return [...new Set([...named].map(([, name]) => `src/${name}.ts`))]
}

/** @param {import('rolldown').RenderedChunk} chunk */
const isFunction = ({ isEntry, exports }) => isEntry && exports.includes('default')

/** @param {string[]} input @param {'js' | 'cjs'} extension */
async function bundle(input, extension) {
  if (input.length === 0) return []
  const build = await rolldown({
    input,
    // For 'node', every ES module would import node:module, whether or not it needs it.
    platform: extension === 'js' ? 'neutral' : 'node',
    tsconfig: fileURLToPath(new URL('../tsconfig.base.json', import.meta.url)),
    transform: { target: 'node20.19' },
    moduleTypes: { '.sh': 'text', '.bash': 'text', '.zsh': 'text', '.c': 'text' },
    plugins: [layers, pureConstants, ascii],
  })
  const { output } = await build.write({
    dir: 'dist',
    format: extension === 'js' ? 'esm' : 'cjs',
    entryFileNames: `[name].${extension}`,
    chunkFileNames: `shared-[name].${extension}`,
    comments: { jsdoc: false },
    exports: 'named',
    footer: (chunk) => (extension === 'cjs' && isFunction(chunk) ? 'module.exports = exports.default;' : ''),
  })
  return output.flatMap((chunk) => (chunk.type === 'chunk' && isFunction(chunk) ? [chunk.name] : []))
}

/**
 * Every file that a new process loads delays it, so index.js is built alone, which keeps it to one. Gives the
 * names of the entries that `require` sees as a function.
 * @param {string[]} entries @param {'js' | 'cjs'} extension
 */
async function bundleAll(entries, extension) {
  const alone = entries.filter((entry) => entry === 'src/index.ts')
  const together = entries.filter((entry) => entry !== 'src/index.ts')
  return [...(await bundle(alone, extension)), ...(await bundle(together, extension))]
}

rmSync('dist', { recursive: true, force: true })
// A launcher in bin/ is committed, because npm links no command whose file is missing at install time.
await bundleAll([...entriesFor('js'), ...(existsSync('src/cli.ts') ? ['src/cli.ts'] : [])], 'js')
const functions = await bundleAll(entriesFor('cjs'), 'cjs')
execSync('tsc', { stdio: 'inherit' })
if (!manifest.private)
  finishDeclarations(entriesFor('cjs'), { hasImport: entriesFor('js').length > 0, functions })
