// The public names are frozen. A name may be added to public-api.txt, and none may ever leave it.
import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'

const manifest = (dir) => JSON.parse(readFileSync(join(dir, 'package.json'), 'utf8'))
const isPublic = ([subpath]) => !['./package.json', './internal', './core'].includes(subpath)

const entries = readdirSync('packages').flatMap((name) =>
  Object.entries(manifest(`packages/${name}`).exports)
    .filter(isPublic)
    .map(([subpath, target]) => ({ path: name + subpath.slice(1), types: join('packages', name, (target.import ?? target).replace(/js$/, "d.ts")) })),
)

function declaredIn(file) {
  const text = readFileSync(file, 'utf8')
  const listed = [...text.matchAll(/^export (?:type )?\{([^}]*)\}/gm)].flatMap(([, names]) =>
    names.split(','),
  )
  const direct = [
    ...text.matchAll(/^export (?:declare )?(?:function|class|const|interface|type) (\w+)/gm),
  ].map(([, name]) => name)
  return [...listed, ...direct]
    .map((name) => name.trim().split(' ').at(-1).replace(/['"]/g, ''))
    .filter(Boolean)
}

const valuesOf = async (specifier) => Object.keys(await import(/* @vite-ignore */ specifier)).sort()

test('each entry point exports the listed values and types', async () => {
  let listing = ''
  for (const { path, types } of entries) {
    const values = await valuesOf(`@x/${path}`)
    const typeNames = [...new Set(declaredIn(types))].filter((name) => !values.includes(name)).sort()
    listing += [`@x/${path}`, ...values, ...typeNames.map((name) => `type ${name}`)].join('\n  ').concat('\n')
  }
  expect(listing).toBe(readFileSync('test/public-api.txt', 'utf8'))
})

test('the root package has the same entry points, with the same values', async () => {
  const { exports } = manifest('.')
  expect(
    Object.entries(exports)
      .filter(isPublic)
      .map(([subpath]) => subpath.slice(2))
      .sort(),
  ).toEqual(entries.map(({ path }) => path).sort())
  for (const { path } of entries) {
    expect(await valuesOf(join(process.cwd(), exports[`./${path}`].default))).toEqual(
      await valuesOf(`@x/${path}`),
    )
  }
})
