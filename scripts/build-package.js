// Builds the package in the current directory: one bundle for each file that package.json names in
// dist/, and declarations beside them.
//
// Each file costs a new process a millisecond or more to load, so a package keeps everything that its
// main job needs in one bundle, src/internal.ts. Other entry points reach that code only by importing
// internal.js, which leaves one copy of its state.
import { execSync } from 'node:child_process'
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { build } from 'esbuild'

const manifest = readFileSync('package.json', 'utf8')
const core = 'src/internal.ts'
const named = [...manifest.matchAll(/"\.\/dist\/([\w-]+)\.js"/g)].map(([, name]) => `src/${name}.ts`)
// A launcher in bin/ is committed, because npm links no command whose file is missing at install time.
const commands = existsSync('src/cli.ts') ? ['src/cli.ts'] : []
const entries = [...new Set(named)].filter((entry) => entry !== core)
// Without a core, a command takes its own copy of the code, and the library stays one file.
const groups = existsSync(core) ? [[...entries, ...commands]] : [entries, commands]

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
  for (const output of Object.keys(metafile.outputs)) {
    // esbuild wraps `require` in a shim that an application's bundler cannot follow, so it never sees one.
    writeFileSync(output, readFileSync(output, 'utf8').replaceAll('literalRequire(', 'require('))
  }
  return Object.keys(metafile.inputs)
}

rmSync('dist', { recursive: true, force: true })
const inCore = existsSync(core) ? await bundle([core]) : []
const twice = (await Promise.all(groups.map(bundle))).flat().filter((file) => inCore.includes(file))
if (twice.length > 0) throw new Error(`Bundled twice; import these through internal.js: ${twice.join(', ')}`)
execSync('tsc', { stdio: 'inherit' })
