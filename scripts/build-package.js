// Builds the package in the current directory: each file that its package.json names in dist/, from the
// file of that name in src/, as an ES module (.js) or as CommonJS (.cjs), with declarations.
import { execSync } from 'node:child_process'
import { existsSync, readFileSync, rmSync } from 'node:fs'
import { isAbsolute, resolve } from 'node:path'
import { rolldown } from 'rolldown'
import { finishDeclarations } from './declarations.js'
import { INTERNAL, oneInternalFile } from './internal.js'
import { pureConstants } from './pure.js'

const text = readFileSync('package.json', 'utf8')
const manifest = JSON.parse(text)

/** The core is private. It is built into @x/lock, whose internal.js gives it to the others. */
const shipsCore = manifest.name === '@x/lock'
const LOWEST = '@x/lock/internal'

/** A package with no dependencies can be installed alone, so it carries what it uses of the others. */
const standsAlone = !manifest.private && !manifest.dependencies && !shipsCore

/** @param {string} specifier */
const isInlined = (specifier) => standsAlone && specifier.startsWith('@x/')

/** @type {import('rolldown').Plugin} */
const layers = {
  name: 'layers',
  resolveId(id, importer) {
    if (!importer || id.startsWith('.') || isAbsolute(id) || (shipsCore && id === '@x/core')) return
    const shipped = id === '@x/core' || (id === '@x/lock' && !manifest.private) ? LOWEST : id
    return isInlined(id) ? this.resolve(shipped, importer) : { id: shipped, external: true }
  },
  transform(code, id) {
    if (!shipsCore || id !== resolve(INTERNAL)) return
    return `${code}\nexport * from './index.js'\nexport * from '@x/core'\n`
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
    transform: { target: 'node20.19' },
    moduleTypes: { '.sh': 'text', '.bash': 'text', '.zsh': 'text', '.c': 'text' },
    plugins: [layers, oneInternalFile, pureConstants],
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
 * Without an internal.js, index.js is built alone, which keeps it to one file. Gives the names of the
 * entries that `require` sees as a function.
 * @param {string[]} entries @param {'js' | 'cjs'} extension
 */
async function bundleAll(entries, extension) {
  const together = entries.filter((entry) => entry !== 'src/index.ts' || entries.includes(INTERNAL))
  const alone = entries.filter((entry) => !together.includes(entry))
  return [...(await bundle(alone, extension)), ...(await bundle(together, extension))]
}

rmSync('dist', { recursive: true, force: true })
// A launcher in bin/ is committed, because npm links no command whose file is missing at install time.
await bundleAll([...entriesFor('js'), ...(existsSync('src/cli.ts') ? ['src/cli.ts'] : [])], 'js')
const functions = await bundleAll(entriesFor('cjs'), 'cjs')
execSync('tsc', { stdio: 'inherit' })
finishDeclarations({ shipsCore, isInlined, functions })
