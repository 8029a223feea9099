// Turns what tsc wrote in dist/ into the declarations that are shipped, for `import` and for `require`.
import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { basename, join, parse, resolve } from 'node:path'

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

/** @param {{ shipsCore: boolean, isInlined: (specifier: string) => boolean, functions: string[] }} build */
export function finishDeclarations({ shipsCore, isInlined, functions }) {
  if (shipsCore) {
    cpSync('../core/dist', 'dist/core', { recursive: true })
    writeFileSync('dist/core.d.ts', "export * from './core/index.js';\n")
  }

  /** Users will not have a package that is inlined, so its declarations come along. @param {string} specifier */
  function shipped(specifier) {
    if (specifier === '@x/core') return '@x/lock/core'
    if (!isInlined(specifier)) return specifier
    const source = createRequire(resolve('package.json')).resolve(specifier)
    const name = `inlined-${parse(source).name}`
    cpSync(source.replace(/c?js$/, 'd.ts'), `dist/${name}.d.cts`)
    return `./${name}.js`
  }

  const hasImport = readdirSync('dist').some((name) => name.endsWith('.js'))
  for (const name of readdirSync('dist', { recursive: true, encoding: 'utf8' })) {
    if (!name.endsWith('.d.ts')) continue
    const path = join('dist', name)
    const text = readFileSync(path, 'utf8').replace(/(?<=(?:from |import\()['"])@x\/[^'"]+/g, shipped)
    if (hasImport) writeFileSync(path, text)
    else rmSync(path)
    const write = functions.includes(name.slice(0, -'.d.ts'.length)) ? writeAsFunction : writeFileSync
    write(path.replace(/ts$/, 'cts'), text.replace(/((['"])\.[^'"]*)\.js\2/g, '$1.cjs$2'))
  }
}
