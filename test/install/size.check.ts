// What one import adds to a minified bundle, and how many files the main job loads.
import { build } from 'esbuild'
import { expect, test } from 'vitest'
import { installed } from './support.js'

async function bundled(name, from) {
  const stdin = { contents: `export { ${name} } from '${from}'`, resolveDir: installed() }
  const options = {
    bundle: true,
    minify: true,
    platform: 'node',
    format: 'esm',
    write: false,
    metafile: true,
  } as const
  return build({ ...options, stdin })
}

test.each([
  ['withLock', '@x/lock', 60_000],
  ['mutate', '@x/atomic-json', 140_000],
  ['quote', '@x/shell-atomic', 1000],
])('%s from %s stays under %d bytes', async (name, from, cap) => {
  expect((await bundled(name, from)).outputFiles[0].contents.length).toBeLessThan(cap)
})

test('mutate loads one file of each package', async () => {
  const files = Object.keys((await bundled('mutate', '@x/atomic-json')).metafile.inputs)
  expect(files.flatMap((file) => /node_modules\/(.*)/.exec(file)?.[1] ?? []).sort()).toEqual([
    '@x/atomic-file/dist/internal.js',
    '@x/atomic-json/dist/index.js',
    '@x/lock/dist/internal.js',
  ])
})
