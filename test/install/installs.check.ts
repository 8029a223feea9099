// Installs the packages outside the checkout, in each way that a user can, and uses them there.
import { readdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { afterEach, expect, test } from 'vitest'
import { expectCommands } from './commands.js'
import { MANAGERS, newProject } from './managers.js'
import {
  cloneInto,
  copyConsumer,
  DROP_INS,
  entriesOf,
  installed,
  installLibraries,
  LIBRARIES,
  manifestOf,
  newDirectory,
  requestsToEmptyRegistry,
  run,
  runClean,
  TOOLS,
  tarball,
  typeErrors,
} from './support.js'

afterEach(() => expect(requestsToEmptyRegistry()).toBe(''))

const manifests = LIBRARIES.map((name) => manifestOf(`packages/${name}`))
const ENTRIES = LIBRARIES.flatMap(entriesOf)

function expectUsable(project, { node, exec } = MANAGERS.npm) {
  expect(run(project, [...node, 'race.mjs'])).toBe('{ "n": 100 } // kept')
  expect(run(project, [...node, 'required.cjs'])).toBe('function true EDEADLK')
  expect(run(project, [...exec, 'atomic-json', 'incr', 'count.json', 'n'])).toBe('101')
}

test.each([...LIBRARIES, ...DROP_INS, 'atomic'])('publint and attw accept the tarball of @x/%s', (name) => {
  run('.', ['publint', 'run', '--strict', tarball(name)])
  run('.', ['attw', '--no-definitely-typed', tarball(name)])
})

test('the four tarballs work, and bring nothing native', () => {
  expectUsable(installed())
  const files = readdirSync(installed('node_modules'), { recursive: true })
  expect(files.filter((file) => file.endsWith('.node'))).toEqual([])
  const packages = readdirSync(installed('node_modules')).filter((name) => !name.startsWith('.'))
  expect(packages).toEqual(['@x', 'argparse', 'js-yaml', 'smol-toml'])
})

test.each(Object.keys(MANAGERS))(
  '%s installs the one tarball with no warning, and asks for no @x name',
  (name) => {
    const project = newProject()
    runClean(project, [...MANAGERS[name].cli, 'add', tarball('atomic')])
    copyConsumer(project, '@x/atomic/')
    expectUsable(project, MANAGERS[name])
  },
)

test('npm installs from a git URL, with no warning', () => {
  const project = newProject()
  runClean(project, ['npm', 'install', `git+${pathToFileURL(cloneInto(newDirectory()))}`])
  copyConsumer(project, '@x/atomic/')
  expectUsable(project)
})

test('the one tarball has every entry point, command and dependency of the four', () => {
  const project = newProject()
  run(project, ['npm', 'install', tarball('atomic')])
  const names = (dir, scope) => {
    writeFileSync(
      join(dir, 'names.cjs'),
      `Promise.all(${JSON.stringify(ENTRIES)}.map(async (entry) =>
        [entry, Object.keys(await import('${scope}' + entry)), Object.keys(require('${scope}' + entry))]
      )).then((names) => console.log(JSON.stringify(names)))`,
    )
    return JSON.parse(run(dir, ['node', 'names.cjs']))
  }
  expect(names(project, '@x/atomic/')).toEqual(names(installed(), '@x/'))

  for (const name of LIBRARIES) expectCommands(project, name)
  for (const field of ['dependencies', 'peerDependencies', 'peerDependenciesMeta']) {
    const all = manifests.flatMap((manifest) => Object.entries(manifest[field] ?? {}))
    expect(manifestOf('.')[field] ?? {}).toEqual(Object.fromEntries(all))
  }
  copyConsumer(project, '@x/atomic/')
  expectTyped(project)
  expect(run(project, ['node', 'kit.mjs', 'race'])).toBe('40')
})

/** With the old compiler that arethetypeswrong brings. */
const expectTyped = (project) => expect(typeErrors(project, join(TOOLS, 'node_modules/.bin/tsc'))).toBe('')

test('a strict TypeScript project checks, as ES modules and as CommonJS', () => expectTyped(installed()))

test("each package takes the others' locks, backends, formats and errors", () => {
  expect(run(newDirectory(), ['node', installed('together.mjs')])).toBe('n = 10')
})

test('an optional package never blocks an install, and its backend names the version that works', () => {
  const project = newProject()
  copyConsumer(project)
  run(project, ['npm', 'install', 'fs-native-extensions@1.6.0'])
  installLibraries(project)
  expectUsable(project)
  // Whether that version works depends on Node's. If it does not, the advice must.
  const [, advised] =
    /ELOCKBACKEND .*"npm install (fs-native\S+)"/.exec(run(project, ['node', 'optional.mjs'])) ?? []
  if (advised) run(project, ['npm', 'install', advised])
  expect(run(project, ['node', 'optional.mjs'])).toMatch(/^fcntl held$/m)
})
