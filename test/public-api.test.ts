// The public names are frozen. A name may be added to public-api.txt, and none may ever leave it.
import { readFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { expect, test } from 'vitest'

const manifest = (dir) => JSON.parse(readFileSync(join(dir, 'package.json'), 'utf8'))
const isPublic = ([subpath]) => subpath !== './package.json'

const entries = ['atomic-file', 'atomic-json', 'lock', 'shell-atomic'].flatMap((name) =>
  Object.entries(manifest(`packages/${name}`).exports)
    .filter(isPublic)
    .map(([subpath, target]) => ({
      path: name + subpath.slice(1),
      types: join('packages', name, (target.import ?? target).replace(/js$/, 'd.ts')),
    })),
)

function declaredIn(file) {
  const text = readFileSync(file, 'utf8')
  const listed = [...text.matchAll(/^export (?:type )?\{([^}]*)\}/gm)].flatMap(([, names]) =>
    names.split(','),
  )
  const direct = [
    ...text.matchAll(/^export (?:declare )?(?:function|class|const|interface|type) (\w+)/gm),
  ].map(([, name]) => name)
  const forwarded = [...text.matchAll(/^export (?:type )?\* from ['"](\..*)\.js['"]/gm)].flatMap(([, path]) =>
    declaredIn(join(dirname(file), `${path}.d.ts`)),
  )
  return [...listed, ...direct, ...forwarded]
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
  await expect(listing).toMatchFileSnapshot('public-api.txt')
})
