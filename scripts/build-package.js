// Builds the package in the current directory: an ES module and a CommonJS one, with declarations, for each
// file that package.json names in dist/.
//
// Each file costs a new process a millisecond or more to load, so all that src/index.ts needs is one chunk.
import { execSync } from 'node:child_process'
import { cpSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { isAbsolute, join, resolve } from 'node:path'
import { rolldown } from 'rolldown'

const manifest = readFileSync('package.json', 'utf8')
/** The core is private, so it is built into this package, and the others reach it there. */
const shipsCore = JSON.parse(manifest).name === '@x/lock'
const SHIPPED_CORE = '@x/lock/core'

/** The sources of the files that package.json names. @param {string} extension */
function entriesFor(extension) {
  const named = manifest.matchAll(new RegExp(`"\\./dist/([\\w-]+)\\.${extension}"`, 'g'))
  return [...new Set([...named].map(([, name]) => `src/${name}.ts`))]
}

/** @param {string[]} input @param {'esm' | 'cjs'} format @param {string} extension */
async function bundle(input, format, extension) {
  if (input.length === 0) return
  const build = await rolldown({
    input,
    platform: 'node',
    transform: { target: 'node20.19' },
    external: (id) => !id.startsWith('.') && !isAbsolute(id) && !(shipsCore && id === '@x/core'),
  })
  const index = resolve('src/index.ts')
  await build.write({
    dir: 'dist',
    format,
    entryFileNames: `[name].${extension}`,
    chunkFileNames: `[name]-[hash].${extension}`,
    paths: { '@x/core': SHIPPED_CORE },
    codeSplitting: { groups: [{ name: 'main', test: (id) => id === index }] },
  })
}

/** Gives each declaration file a CommonJS form, and the core's shipped name. */
function finishDeclarations() {
  if (shipsCore) {
    cpSync('../core/dist', 'dist/core', { recursive: true })
    writeFileSync('dist/core.d.ts', "export * from './core/index.js';\n")
  }
  for (const name of readdirSync('dist', { recursive: true, encoding: 'utf8' })) {
    if (!name.endsWith('.d.ts')) continue
    const path = join('dist', name)
    const text = readFileSync(path, 'utf8').replace(/(['"])@x\/core\1/g, `'${SHIPPED_CORE}'`)
    writeFileSync(path, text)
    writeFileSync(path.replace(/ts$/, 'cts'), text.replace(/((['"])\.[^'"]*)\.js\2/g, '$1.cjs$2'))
  }
}

rmSync('dist', { recursive: true, force: true })
// A launcher in bin/ is committed, because npm links no command whose file is missing at install time.
await bundle([...entriesFor('js'), ...(existsSync('src/cli.ts') ? ['src/cli.ts'] : [])], 'esm', 'js')
await bundle(entriesFor('cjs'), 'cjs', 'cjs')
execSync('tsc', { stdio: 'inherit' })
finishDeclarations()
