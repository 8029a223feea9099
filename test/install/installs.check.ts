// Installs the packages outside the checkout, in each way that a user can, and uses them there.
import { cpSync, existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { pathToFileURL } from 'node:url'
import { afterEach, expect, test } from 'vitest'
import { MANAGERS, newProject } from './managers.js'
import {
  copyConsumer,
  DROP_INS,
  installed,
  installLibraries,
  LIBRARIES,
  newDirectory,
  requestsToEmptyRegistry,
  run,
  tarball,
} from './support.js'

afterEach(() => expect(requestsToEmptyRegistry()).toBe(''))

const manifestOf = (dir) => JSON.parse(readFileSync(join(dir, 'package.json'), 'utf8'))
const manifests = LIBRARIES.map((name) => manifestOf(`packages/${name}`))
const ENTRIES = manifests.flatMap(({ name, exports }) =>
  Object.keys(exports)
    .filter((subpath) => subpath !== './package.json')
    .map((subpath) => name.slice('@x/'.length) + subpath.slice(1)),
)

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

test.each(Object.keys(MANAGERS))('%s installs the one tarball, and asks for no @x name', (name) => {
  const project = newProject()
  run(project, [...MANAGERS[name].cli, 'add', tarball('atomic')])
  copyConsumer(project, '@x/atomic/')
  expectUsable(project, MANAGERS[name])
})

test('npm installs from a git URL', () => {
  const source = newDirectory()
  for (const file of run('.', ['git', 'ls-files', '--cached', '--others', '--exclude-standard']).split(
    '\n',
  )) {
    if (existsSync(file)) cpSync(file, join(source, file))
  }
  run(source, ['git', 'init', '--quiet'])
  run(source, ['git', 'add', '--all'])
  run(source, ['git', '-c', 'user.name=test', '-c', 'user.email=test@example.com', 'commit', '-qm', 'test'])
  const project = newProject()
  run(project, ['npm', 'install', `git+${pathToFileURL(source)}`])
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

  for (const command of manifests.flatMap(({ bin }) => Object.keys(bin ?? {}))) {
    expect(run(project, [...MANAGERS.npm.exec, command, '--version'])).toBe(manifestOf('.').version)
  }
  for (const field of ['dependencies', 'peerDependencies', 'peerDependenciesMeta']) {
    const all = manifests.flatMap((manifest) => Object.entries(manifest[field] ?? {}))
    expect(manifestOf('.')[field] ?? {}).toEqual(
      Object.fromEntries(all.filter(([name]) => !name.startsWith('@x/'))),
    )
  }
  copyConsumer(project, '@x/atomic/')
  expectTyped(project)
  expect(run(project, ['node', 'kit.mjs', 'race'])).toBe('40')
})

function expectTyped(project) {
  const flags = '--noEmit --strict --exactOptionalPropertyTypes --module node16 --target es2022 --types node'
  const types = ['--typeRoots', resolve('node_modules/@types')]
  expect(run(project, ['tsc', ...flags.split(' '), ...types, 'typed.mts', 'typed.cts'])).toBe('')
}

test('a strict TypeScript project checks, as ES modules and as CommonJS', () => expectTyped(installed()))

test('the commands run together', () => {
  const [dir, bin] = [newDirectory(), (name) => installed('node_modules/.bin', name)]
  run(dir, [bin('x-lock'), 'run', 'guard', '--', bin('atomic-json'), 'set', 'env.json', 'env.A', '1'])
  expect(run(dir, [bin('atomic-json'), 'get', 'env.json', 'env.A'])).toBe('1')
  const terminal = [bin('shell-atomic'), 'run', '--dir', 'state', '--shell', 'sh', '--no-login', '--']
  run(dir, [...terminal, 'export B=2'])
  expect(run(dir, [...terminal, 'echo "$B"'])).toBe('2')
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
