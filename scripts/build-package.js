// Builds the package in the current directory: one bundle for each file that package.json names in
// dist/, and declarations beside them.
//
// Each file costs a new process a millisecond or more to load, so a package keeps everything that its
// main job needs in one bundle, src/internal.ts. Other entry points reach that code only by importing
// internal.js, which leaves one copy of its state.
import { execSync } from 'node:child_process'
import { existsSync, readFileSync, rmSync } from 'node:fs'
import { build } from 'esbuild'

const manifest = readFileSync('package.json', 'utf8')
const core = 'src/internal.ts'
const named = [...manifest.matchAll(/"\.\/dist\/([\w-]+)\.js"/g)].map(([, name]) => `src/${name}.ts`)
// A launcher in bin/ is committed, because npm links no command whose file is missing at install time.
const commands = existsSync('src/cli.ts') ? ['src/cli.ts'] : []
const entries = [...new Set([...named, ...commands])].filter((entry) => entry !== core)

/** @type {import('esbuild').Plugin} */
const shareCore = {
  name: 'share-core',
  setup: (plugin) =>
    plugin.onResolve({ filter: /^\..*\/internal\.js$/ }, () => ({ path: './internal.js', external: true })),
}

/** Returns the source files that went in. @param {string[]} entryPoints */
async function bundle(entryPoints) {
  const { metafile } = await build({
    entryPoints,
    outdir: 'dist',
    bundle: true,
    splitting: true,
    format: 'esm',
    platform: 'node',
    target: 'node20.19',
    packages: 'external',
    metafile: true,
    plugins: [shareCore],
  })
  return Object.keys(metafile.inputs)
}

rmSync('dist', { recursive: true, force: true })
const inCore = existsSync(core) ? await bundle([core]) : []
const twice = (await bundle(entries)).filter((file) => inCore.includes(file))
if (twice.length > 0) throw new Error(`Bundled twice; import these through internal.js: ${twice.join(', ')}`)
execSync('tsc', { stdio: 'inherit' })
