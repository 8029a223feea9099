// Imports point one way. The linter refuses a cycle between files.
import { readdirSync, readFileSync } from 'node:fs'
import { dirname, join, relative, sep } from 'node:path'
import { expect, test } from 'vitest'

const MAY_IMPORT = {
  core: [],
  lock: ['core'],
  'atomic-file': ['core', 'lock'],
  'atomic-json': ['core', 'lock', 'atomic-file'],
  'shell-atomic': [],
  'write-file-atomic': ['core', 'atomic-file'],
  'proper-lockfile': ['core', 'lock'],
}

/** What each source file under a directory imports: a package's name, or a path from `packages`. */
function importsUnder(directory) {
  const files = readdirSync(directory, { recursive: true }).filter((name) => name.endsWith('.ts'))
  return files.flatMap((name) => {
    const file = join(directory, name)
    return [...readFileSync(file, 'utf8').matchAll(/(?:from |import\()'([^']+)'/g)].map(([, to]) =>
      to.startsWith('.') ? relative('packages', join(dirname(file), to)).replaceAll(sep, '/') : to,
    )
  })
}

test.each(readdirSync('packages'))('%s imports only from the layers below it', (name) => {
  const all = importsUnder(`packages/${name}/src`)
  const packages = all.flatMap((to) => /^(?:@x\/|(?=[\w-]+\/src\/))([\w-]+)/.exec(to)?.[1] ?? [])
  expect(packages.length).toBeGreaterThan(0)
  expect(packages.filter((to) => to !== name && !MAY_IMPORT[name].includes(to))).toEqual([])
})

test.each([
  ['atomic-json/src/formats', /^(node:fs|@x\/lock|@x\/atomic-file)/],
  ['atomic-file/src/commit', /^atomic-file\/src\/(queue|group|log|releases)\//],
  ['atomic-file/src/group', /^atomic-file\/src\/(queue|log|releases)\//],
])('%s does not reach for %s', (directory, forbidden) => {
  expect(importsUnder(`packages/${directory}`).filter((to) => forbidden.test(to))).toEqual([])
})
