import { spawnSync } from 'node:child_process'
import { cpSync, existsSync, mkdtempSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { delimiter, join, resolve } from 'node:path'

export const TOOLS = resolve('test/install/tools')
export const LIBRARIES = ['lock', 'atomic-file', 'atomic-json', 'shell-atomic']
export const DROP_INS = ['write-file-atomic', 'proper-lockfile']

/** Set by setup.ts: a directory outside the checkout, and a registry that has nothing and logs every request. */
export const home = () => process.env.INSTALL_HOME
export const emptyRegistry = () => process.env.INSTALL_EMPTY_REGISTRY
export const requestsToEmptyRegistry = () => readFileSync(join(home(), 'requests'), 'utf8')

/** Where setup.ts has installed the four libraries' tarballs, beside the files of consumer/. */
export const installed = (...path) => join(home(), 'installed', ...path)

export const newDirectory = () => mkdtempSync(join(home(), 'dir-'))

export function tarball(name) {
  const dir = join(home(), 'tarballs')
  return join(
    dir,
    readdirSync(dir).find((file) => new RegExp(`^x-${name}-\\d`).test(file)),
  )
}

/** Any attempt to compile fails, no tool reports home, and what npm said about this checkout is left out. */
export const environment = () => ({
  ...Object.fromEntries(
    Object.entries(process.env).filter(
      ([name]) =>
        !/^(npm_(package|lifecycle|config_(local_prefix|user_agent))|VITEST|NODE_(ENV|PATH)$)/.test(name),
    ),
  ),
  PATH: [join(TOOLS, 'node_modules/.bin'), resolve('node_modules/.bin'), process.env.PATH].join(delimiter),
  CC: 'false',
  CXX: 'false',
  DENO_NO_UPDATE_CHECK: '1',
  DO_NOT_TRACK: '1',
  NO_COLOR: '1',
  npm_config_audit: 'false',
  npm_config_fund: 'false',
  npm_config_prefer_offline: 'true',
  npm_config_update_notifier: 'false',
  'npm_config_@x:registry': emptyRegistry(),
})

function succeed(cwd, [command, ...args], env) {
  const options = { cwd, env: { ...environment(), ...env }, encoding: 'utf8', timeout: 240_000 } as const
  const { status, signal, stdout, stderr, error } = spawnSync(command, args, options)
  if (status === 0) return { stdout, stderr }
  throw new Error(`${command} ${args.join(' ')}: ${error ?? signal ?? status}\n${stdout}${stderr}`)
}

/** Gives the command's output, or throws with all that it said. */
export const run = (cwd, command, env = {}) => succeed(cwd, command, env).stdout.trim()

/** As `run`, but a warning fails too. */
export function runClean(cwd, command) {
  const { stdout, stderr } = succeed(cwd, command, { npm_config_loglevel: 'warn' })
  if (/\bwarn/i.test(stdout + stderr)) throw new Error(`${command.join(' ')} warned:\n${stdout}${stderr}`)
  return stdout.trim()
}

export const installLibraries = (dir, ...others) =>
  run(dir, ['npm', 'install', ...others, ...LIBRARIES.map(tarball)])

/** Makes `dir` a repository of this checkout's files as they are now, with nothing installed or built. */
export function cloneInto(dir) {
  const files = run('.', ['git', 'ls-files', '--cached', '--others', '--exclude-standard']).split('\n')
  for (const file of files.filter(existsSync)) cpSync(file, join(dir, file))
  run(dir, ['git', 'init', '--quiet'])
  run(dir, ['git', 'add', '--all'])
  run(dir, ['git', '-c', 'user.name=test', '-c', 'user.email=test@example.com', 'commit', '-qm', 'test'])
  return dir
}

export const manifestOf = (dir) => JSON.parse(readFileSync(join(dir, 'package.json'), 'utf8'))

/** What a package can be imported as, less its scope: `lock`, `lock/flock` and so on. */
export function entriesOf(name) {
  const subpaths = Object.keys(manifestOf(`packages/${name}`).exports ?? { '.': true })
  return subpaths.filter((subpath) => subpath !== './package.json').map((subpath) => name + subpath.slice(1))
}

/** What a strict compiler says of typed.mts and typed.cts, and of every declaration that they lead to. */
export function typeErrors(project, tsc) {
  const flags = '--noEmit --strict --exactOptionalPropertyTypes --module node16 --target es2022 --types node'
  return run(project, [
    tsc,
    ...flags.split(' '),
    '--typeRoots',
    resolve('node_modules/@types'),
    'typed.mts',
    'typed.cts',
  ])
}

/** Copies consumer/ into `dir`, with its imports under `scope`. */
export function copyConsumer(dir, scope = '@x/') {
  cpSync('test/install/consumer', dir, { recursive: true })
  for (const file of readdirSync('test/install/consumer')) {
    writeFileSync(join(dir, file), readFileSync(join(dir, file), 'utf8').replaceAll("'@x/", `'${scope}`))
  }
}

/** What consumer/job.mjs prints. */
export const JOB_OUTPUT = `{ "n": 5 } // 'true ELOCKTIMEOUT'`
