// Turns what tsc wrote in dist/all/ into the declarations that are shipped, for `import` and for `require`.
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { basename, dirname, join, posix, resolve } from 'node:path'

/** `@x/lock` is `lock/src/index`, and `@x/lock/internal` is `lock/src/internal`. @param {string} specifier */
function moduleOf(specifier) {
  const [, name, entry = 'index'] = specifier.split('/')
  return `${name}/src/${entry}`
}

/** From a package's directory. @param {string} specifier */
export const sourceOf = (specifier) => resolve('..', `${moduleOf(specifier)}.ts`)

/**
 * A module with a default export is, to `require`, that export itself, with the module's types on it.
 * @param {string} path @param {string} text
 */
function writeAsFunction(path, text) {
  const named = path.replace(/\.d\.cts$/, '-named.d.cts')
  writeFileSync(named, text)
  const types = [...text.matchAll(/(?:^export interface |^export type |(?<=^export \{.*)type )(\w+)/gm)]
  const listed = [...text.matchAll(/^export type \{(.*?)\}/gm)].flatMap(
    ([, names]) => names?.match(/\w+/g) ?? [],
  )
  const lines = [
    `import named = require('./${basename(named, '.d.cts')}.cjs');`,
    'declare const main: typeof named.default;',
    'declare namespace main {',
    ...[...types.map(([, name]) => name), ...listed].map((name) => `    type ${name} = named.${name};`),
    '}',
    'export = main;\n',
  ]
  writeFileSync(path, lines.join('\n'))
}

/**
 * Ships each entry's declarations, and under dist/types/ those that they lead to, of whichever package.
 * @param {string[]} entries @param {{ hasImport: boolean, functions: string[] }} build
 */
export function finishDeclarations(entries, { hasImport, functions }) {
  const own = basename(resolve())
  const names = new Map(entries.map((entry) => [`${own}/${entry.slice(0, -3)}`, basename(entry, '.ts')]))
  /** @param {string} module */
  const placeOf = (module) => names.get(module) ?? `types/${module.replace('/src/', '/')}`
  const pending = new Set(names.keys())
  for (const module of pending) {
    // tsc spells out this default argument of Uint8Array and Buffer, which TypeScript before 5.7 refuses.
    const source = readFileSync(`dist/all/${module}.d.ts`, 'utf8').replaceAll('<ArrayBufferLike>', '')
    const text = source.replace(/(?<=(?:from |import\()['"])(@x\/|\.)[^'"]+/g, (specifier, start) => {
      const to = start === '.' ? posix.join(module, '..', specifier).slice(0, -3) : moduleOf(specifier)
      pending.add(to)
      return `${posix.relative(posix.dirname(placeOf(module)), placeOf(to)).replace(/^(?!\.)/, './')}.js`
    })
    const path = join('dist', placeOf(module))
    mkdirSync(dirname(path), { recursive: true })
    if (hasImport) writeFileSync(`${path}.d.ts`, text)
    const write = functions.includes(placeOf(module)) ? writeAsFunction : writeFileSync
    write(`${path}.d.cts`, text.replace(/((['"])\.[^'"]*)\.js\2/g, '$1.cjs$2'))
  }
  rmSync('dist/all', { recursive: true })
}
