// Imports point one way, those of types too.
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

const posix = (path) => relative('packages', path).replaceAll(sep, '/')

/** Each source file under a directory, with what it imports: a package's name, or a path from `packages`. */
function graphOf(directory) {
  const files = readdirSync(directory, { recursive: true }).filter((name) => name.endsWith('.ts'))
  return files.map((name) => {
    const file = join(directory, name)
    const imports = [...readFileSync(file, 'utf8').matchAll(/(?:from |import\()'([^']+)'/g)].map(([, to]) =>
      to.startsWith('.') ? posix(join(dirname(file), to)).replace(/\.js$/, '.ts') : to,
    )
    return [posix(file), imports]
  })
}

const importsUnder = (directory) => graphOf(directory).flatMap(([, imports]) => imports)

function circlesIn(graph) {
  const [circles, done] = [[], new Set()]
  function visit(file, trail) {
    if (trail.includes(file)) return circles.push([...trail.slice(trail.indexOf(file)), file].join(' > '))
    if (done.has(file)) return
    for (const next of graph.get(file) ?? []) visit(next, [...trail, file])
    done.add(file)
  }
  for (const file of graph.keys()) visit(file, [])
  return circles
}

test.each(readdirSync('packages'))('no imports of %s form a circle', (name) => {
  expect(circlesIn(new Map(graphOf(`packages/${name}/src`)))).toEqual([])
})

test('control: a circle is found', () => {
  expect(circlesIn(new Map(Object.entries({ a: ['b'], b: ['c'], c: ['b'] })))).toEqual(['b > c > b'])
})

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
