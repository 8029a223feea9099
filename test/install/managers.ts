import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { emptyRegistry, newDirectory, run, TOOLS } from './support.js'

const script = (path) => [process.execPath, join(TOOLS, 'node_modules', path)]
const [yarn, classic] = [script('@yarnpkg/cli-dist/bin/yarn.js'), script('yarn-classic/bin/yarn.js')]

/** How each installs, adds a tarball, and runs a program or a command, and where it reads overrides. */
export const MANAGERS = {
  npm: {
    cli: ['npm'],
    node: ['node'],
    exec: ['npm', 'exec', '--no', '--'],
    key: (overrides) => ({ overrides }),
  },
  pnpm: {
    cli: ['pnpm'],
    node: ['node'],
    exec: ['pnpm', 'exec'],
    key: (overrides) => ({ pnpm: { overrides } }),
  },
  "Yarn with Plug'n'Play": {
    cli: yarn,
    node: [...yarn, 'node'],
    exec: [...yarn, 'run'],
    key: (resolutions) => ({ resolutions }),
  },
  'Yarn 1': {
    cli: classic,
    node: ['node'],
    exec: [...classic, '--silent', 'run'],
    key: (resolutions) => ({ resolutions }),
  },
  Bun: { cli: ['bun'], node: ['bun'], exec: ['bun', 'run'], key: (overrides) => ({ overrides }) },
}

let registry

/** A project in which every manager would ask the empty registry for an @x name, and npm's own for the rest. */
export function newProject(manifest = {}) {
  const dir = newDirectory()
  registry ??= run(dir, ['npm', 'config', 'get', 'registry'])
  const files = {
    'package.json': JSON.stringify({ name: 'project', private: true, ...manifest }),
    '.npmrc': `registry=${registry}\n@x:registry=${emptyRegistry()}\n`,
    // Yarn 1 keeps a tarball by its name and version, whatever it holds now.
    '.yarnrc': `registry "${registry}"\ncache-folder "./.cache"\ndisable-self-update-check true\n`,
    '.yarnrc.yml': JSON.stringify({
      npmRegistryServer: registry,
      npmScopes: { x: { npmRegistryServer: emptyRegistry() } },
      unsafeHttpWhitelist: ['127.0.0.1'],
      enableTelemetry: false,
      enableImmutableInstalls: false,
      nodeLinker: 'pnp',
      // Yarn warns of its own loader whenever a package is an ES module.
      logFilters: [{ code: 'YN0092', level: 'discard' }],
    }),
  }
  for (const [name, text] of Object.entries(files)) writeFileSync(join(dir, name), text)
  return dir
}
