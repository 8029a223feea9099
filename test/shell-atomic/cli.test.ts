import { chownSync, existsSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs'
import { writeFile } from 'node:fs/promises'
import { fileURLToPath } from 'node:url'
import { build } from 'esbuild'
import { expect, test } from 'vitest'
import manifest from '../../packages/shell-atomic/package.json'
import { until } from '../support/actor.js'
import { posix, program, root, testWith } from '../support/needs.js'
import { scratch } from '../support/scratch.js'
import { homeWith } from './hosts.js'
import { eachShell, isHeavy, ok, start } from './shells.js'

const here = (path) => fileURLToPath(new URL(path, import.meta.url))
const node = (args, options) => start(process.execPath, args, options)
const cli = (args, options = {}) =>
  node([here('../../packages/shell-atomic/bin/shell-atomic.js'), ...args], options)
const withBash = testWith(posix, program('bash'))
const quickly = ['--no-login', '--shell', 'bash']

test('--help and --version', async () => {
  expect(await ok(cli(['--version']))).toBe(`${manifest.version}\n`)
  expect(await ok(cli(['--help']))).toContain('shell-atomic run --dir DIR')
  expect(await ok(cli(['run', '--help']))).toContain('shell-atomic run --dir DIR')
})

test.each([
  [[], 'name an action'],
  [['toString'], 'unknown action "toString"'],
  [['restore'], 'restore needs --path'],
  [['restore', '--path'], '--path takes a value'],
  [['restore', '--path', 'p', '--dir', 'd'], 'restore does not take "--dir"'],
  [['restore', '--path', 'p', '--shell', 'fish'], 'got "fish"'],
  [['run', '--dir', 'd', 'echo'], 'run does not take "echo"'],
  [['run', '--dir', 'd', '--'], 'needs a command after --'],
  [['run', '--dir', 'd', '--definitions=no', '--', ':'], '--definitions takes no value'],
  [['run', '--dir', 'd', '--env', 'A', '--', ':'], '--env takes NAME=VALUE'],
  [['run', '--dir', 'd', '--exclude', 'a b', '--', ':'], 'got "a b"'],
])('bad usage is status 64 and sets nothing up: %j', async (args, message) => {
  const cwd = scratch()
  expect(await cli(args, { cwd })).toMatchObject({
    status: 64,
    stdout: '',
    stderr: expect.stringContaining(message),
  })
  expect(existsSync(`${cwd}/d`)).toBe(false)
})

/**
 * Each of three first uses is held in its profile until all have found no terminal, and they are then let go in turn.
 * Resolves to what a later command finds of their exports.
 */
async function firstUses(shell, command = (args, options) => cli(args, options)) {
  const home = scratch()
  const profile = 'echo noise; export FROM=profile; cd /; mkfifo ~/$ID && read -r go <~/$ID; unset ID'
  for (const name of ['.profile', '.zprofile']) writeFileSync(`${home}/${name}`, profile)
  const run = (ID, ...args) =>
    command(['run', '--dir', '-t', ...args], { cwd: home, env: { HOME: home, ID }, input: 'in' })
  const uses = ['1', '2', '3'].map((id) => ({
    id,
    running: run(id, '--shell', shell, '--', `export W${id}=${id}`),
  }))
  await until(() => uses.every(({ id }) => existsSync(`${home}/${id}`)))
  for (const { id, running } of uses) {
    await writeFile(`${home}/${id}`, '\n')
    expect(await ok(running)).toBe('')
  }
  return run('', '--cwd', '/usr', '--env', 'A=a=b', '--', 'echo $FROM $W1$W2$W3 $A $PWD; cat; exit 9')
}

eachShell(
  ({ test, path }) => {
    test('run sets a terminal up from a login shell that changes directory, when several do at once', async () => {
      expect(await firstUses(path)).toMatchObject({
        status: 9,
        stdout: 'profile 123 a=b /usr\nin',
        stderr: '',
      })
    })
  },
  ({ name }) => name === 'bash' || (isHeavy && ['zsh', 'dash'].includes(name)),
)

withBash('control: first uses that each replace the terminal lose all but the last', async () => {
  const naive = `${scratch()}/naive.mjs`
  await build({
    entryPoints: [here('../../packages/shell-atomic/bin/shell-atomic.js')],
    bundle: true,
    format: 'esm',
    platform: 'node',
    outfile: naive,
  })
  writeFileSync(
    naive,
    readFileSync(naive, 'utf8').replace(/__SA_claim \\?"/, '__SA_run rm -rf $__SA_dir; $&'),
  )
  const { stdout } = await firstUses('bash', (args, options) => node([naive, ...args], options))
  expect(stdout).toBe('profile 3 a=b /usr\nin')
})

withBash('run --interactive has what .bashrc defines', async () => {
  const env = homeWith('case $- in *i*) ;; *) return ;; esac; WORD=hello; greet() { echo $WORD; }')
  expect(await ok(cli(['run', '--dir', `${env.HOME}/t`, '--interactive', '--', 'greet'], { env }))).toBe(
    'hello\n',
  )
})

test('the paths of Git Bash are taken as they are meant', async () => {
  const script = await ok(
    cli([
      'wrap',
      '--shell',
      'C:\\Program Files\\Git\\bin\\bash.exe',
      '--dir',
      'C:\\Users\\me\\t',
      '--cwd',
      'D:/',
      '--',
      ':',
    ]),
  )
  expect(script).toContain("__SA_dir='C:/Users/me/t' ")
  expect(script).toContain("--cwd 'D:/' ")
})

withBash('every script that is printed works through standard input', async () => {
  const cwd = scratch()
  const pipe = async (args, after = '') => {
    const input = (await ok(cli(args))) + after
    return ok(start('bash', [], { cwd, input, env: { KEY: 'hush', A: '1' } }))
  }
  await pipe(['write', '--path', '-f', '--from', 'echo "$A"'])
  expect(readFileSync(`${cwd}/-f`, 'utf8')).toBe('1\n')
  await pipe(['capture', '--path', 's', '--exclude', 'KEY'])
  const restore = await ok(cli(['restore', '--path', 's']))
  expect(await ok(start('bash', [], { cwd, input: `${restore}echo $A $KEY` }))).toBe('1\n')
  await pipe(['init', '--dir', 't', '--definitions'])
  await pipe(['wrap', '--dir', 't', '--', 'f() { printf "%s|" "$@"; }'])
  expect(await pipe(['wrap', '--dir', 't', '--marker', 'M', '--', 'f', '$A', 'b c'])).toBe(
    `$A|b c|M:0:${cwd}:M\n`,
  )
  await pipe(['dispose', '--dir', 't'])
  expect(existsSync(`${cwd}/t`)).toBe(false)
})

withBash('run refuses a symlink, another shell and a shell that is missing', async () => {
  const cwd = scratch()
  await ok(cli(['run', '--dir', 't', ...quickly, '--', ':'], { cwd }))
  symlinkSync('t', `${cwd}/link`)
  for (const [args, message] of [
    [['--dir', 'link/'], 'is a symlink'],
    [['--dir', 't', '--shell', 'sh'], 'is not for sh'],
    [['--dir', 'u', '--shell', '/no/such/zsh'], 'cannot find /no/such/zsh'],
  ]) {
    const result = await cli(['run', '--no-login', ...args, '--', 'echo ran'], { cwd })
    expect(result).toMatchObject({ status: 126, stdout: '', stderr: expect.stringContaining(message) })
  }
})

testWith(root, program('bash'))("run does not start someone else's DIR/run", async () => {
  const dir = scratch()
  await ok(cli(['run', '--dir', dir, ...quickly, '--', ':']))
  writeFileSync(`${dir}/run`, '#!/bin/sh\necho ran')
  chownSync(dir, 12345, 12345)
  expect(await cli(['run', '--dir', dir, ...quickly, '--', ':'])).toMatchObject({ status: 126, stdout: '' })
})

withBash('run passes a signal on, and reports it as a shell does', async () => {
  const running = cli(['run', '--dir', scratch(), ...quickly, '--', 'echo ready; read -r never'], {
    input: null,
  })
  await running.printed('ready')
  running.child.kill('SIGTERM')
  expect((await running).status).toBe(143)
})

withBash('the package works once it is bundled and minified', async () => {
  const dir = scratch()
  const contents = `import { terminalScripts } from '@x/shell-atomic'
    const terminal = terminalScripts({ shell: 'bash', dir: process.argv[2] })
    console.log([terminal.init(), '(', terminal.wrap('export A=1'), ')', terminal.wrap('echo $A')].join('\\n'))`
  const stdin = { contents, resolveDir: here('.') }
  await build({ stdin, bundle: true, minify: true, platform: 'node', outfile: `${dir}/app.cjs` })
  const input = await ok(node([`${dir}/app.cjs`, `${dir}/terminal`]))
  expect(await ok(start('bash', [], { input }))).toBe('1\n')
})
