// Each bundler as its manual sets it up for Node. Given an entry file and a directory, each gives the command
// that runs its bundle, whose last word is the file.
import { copyFileSync, writeFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { dirname, join } from 'node:path'
import { promisify } from 'node:util'
import { build } from 'esbuild'
import { expect } from 'vitest'
import { run, TOOLS } from './support.js'

const tool = createRequire(join(TOOLS, 'package.json'))

async function esbuild(entry, outfile, format) {
  const options = { bundle: true, minify: true, platform: 'node', logLevel: 'silent' } as const
  expect((await build({ ...options, entryPoints: [entry], outfile, format })).warnings).toEqual([])
  return ['node', outfile]
}

async function rollup(input, file, format) {
  const plugins = [
    tool('@rollup/plugin-node-resolve')({ exportConditions: ['node'] }),
    tool('@rollup/plugin-commonjs')(),
  ]
  const warnings = []
  const bundle = await tool('rollup').rollup({
    input,
    plugins,
    onwarn: ({ message }) => warnings.push(message),
  })
  await bundle.write({ file, format, exports: 'auto', inlineDynamicImports: true })
  expect(warnings).toEqual([])
  return ['node', file]
}

export const BUNDLERS = {
  'esbuild, as an ES module': (entry, dir) => esbuild(entry, join(dir, 'main.mjs'), 'esm'),
  'esbuild, as CommonJS': (entry, dir) => esbuild(entry, join(dir, 'main.cjs'), 'cjs'),
  'rollup, as an ES module': (entry, dir) => rollup(entry, join(dir, 'main.mjs'), 'es'),
  'rollup, as CommonJS': (entry, dir) => rollup(entry, join(dir, 'main.cjs'), 'cjs'),

  async webpack(entry, path) {
    const config = { entry, context: dirname(entry), mode: 'production', target: 'node', output: { path } }
    const { errors, warnings } = (await promisify(tool('webpack'))(config)).toJson()
    expect([...errors, ...warnings].map(({ message }) => message)).toEqual([])
    return ['node', join(path, 'main.js')]
  },

  ncc(entry, dir) {
    run(dirname(entry), ['ncc', 'build', entry, '--no-cache', '--out', dir])
    return ['node', join(dir, `index.${entry.split('.').at(-1)}`)]
  },

  vite(entry, outDir) {
    const build = { ssr: entry, outDir, rolldownOptions: { output: { entryFileNames: 'main.mjs' } } }
    const config = join(outDir, 'vite.config.mjs')
    writeFileSync(config, `export default ${JSON.stringify({ build, ssr: { noExternal: true } })}`)
    run(dirname(entry), ['vite', 'build', '--config', config])
    return ['node', join(outDir, 'main.mjs')]
  },

  'bun build --compile'(entry, dir) {
    run(dirname(entry), ['bun', 'build', '--compile', '--minify', entry, '--outfile', join(dir, 'main')])
    return [join(dir, 'main')]
  },

  async "Node's single executable"(entry, dir) {
    await esbuild(entry, join(dir, 'main.cjs'), 'cjs')
    writeFileSync(
      join(dir, 'sea.json'),
      JSON.stringify({ main: 'main.cjs', output: 'blob', disableExperimentalSEAWarning: true }),
    )
    run(dir, ['node', '--experimental-sea-config', 'sea.json'])
    copyFileSync(process.execPath, join(dir, 'main'))
    const fuse = 'NODE_SEA_FUSE_fce680ab2cc467b6e072b8b5df1996b2'
    run(dir, ['postject', 'main', 'NODE_SEA_BLOB', 'blob', '--sentinel-fuse', fuse])
    return [join(dir, 'main')]
  },
}
