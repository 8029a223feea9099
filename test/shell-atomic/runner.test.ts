// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the strings are shell code
import { existsSync, rmSync, writeFileSync } from 'node:fs'
import { AtomicError } from '@x/lock'
import { openTerminal } from '@x/shell-atomic/node'
import { expect, onTestFinished } from 'vitest'
import { until } from '../support/actor.js'
import { posix, procfs, program, testWith } from '../support/needs.js'
import { scratch } from '../support/scratch.js'
import { homeWith, isAlive, open } from './hosts.js'
import { eachShell } from './shells.js'

/** Options that abort a command once it has printed `ready`. */
function abortWhenReady() {
  const stop = new AbortController()
  return { signal: stop.signal, onOutput: (text) => text.includes('ready') && stop.abort() }
}

eachShell(({ test, path, need }) => {
  test('a result has the output, the status and the directory', async () => {
    const { run, home } = await open(
      path,
      'echo noise; echo noise >&2; read -r nothing; cd /; alias hi="echo hi"',
    )
    expect(await run('hi; pwd; cat; echo err >/dev/stderr; cd /usr; exec >/dev/null; exit 3')).toEqual({
      ...{ stdout: `hi\n${home}\n`, stderr: 'err\n', exitCode: 3, signal: null },
      ...{ cwd: '/usr', timedOut: false, truncated: false },
    })
    expect(await run('echo $? $A $PWD', { cwd: 'share', env: { A: 'é' } })).toMatchObject({
      stdout: '3 é /usr/share\n',
    })
    expect(await run('cd /; kill -TERM $$')).toMatchObject({ exitCode: null, signal: 'SIGTERM', cwd: '/usr' })
    expect((await run(`echo ${'x'.repeat(300_000)}`)).stdout).toHaveLength(300_001)
  })

  testWith(need, procfs)('an abort ends the whole tree, runs the EXIT trap and saves nothing', async () => {
    const { run } = await open(path)
    const program = `sh -c 'sleep 600 & echo $!; setsid sh -c "echo \\$\\$ ready; exec sleep 600" & wait'`
    const result = await run(
      `export A=1; trap 'echo bye' EXIT; (sleep 600 & echo $!); ${program}; echo on`,
      abortWhenReady(),
    )
    expect(result).toMatchObject({
      stdout: expect.stringMatching(/^\d+\n\d+\n\d+ ready\nbye\n$/),
      exitCode: null,
      signal: 'SIGTERM',
    })
    expect(result.stdout.match(/\d+/g).filter(isAlive)).toEqual([])
    expect((await run('echo ${A-unset}')).stdout).toBe('unset\n')
  })
})

const test = testWith(posix, procfs, program('bash'))

test('a program that ignores SIGTERM is killed, and the command goes no further', async () => {
  const { run } = await open('bash')
  const command = `trap 'echo bye' EXIT; trap '' TERM; sh -c 'echo $$ ready; exec sleep 600'; echo on`
  const { stdout, exitCode } = await run(command, abortWhenReady())
  expect({ stdout, exitCode }).toEqual({
    stdout: expect.stringMatching(/^\d+ ready\nbye\n$/),
    exitCode: null,
  })
  expect(isAlive(Number.parseInt(stdout, 10))).toBe(false)
  expect(await run('sleep 600', { timeout: 50 })).toMatchObject({
    timedOut: true,
    exitCode: null,
    signal: 'SIGTERM',
  })
})

test('a background job neither holds the call nor dies of writing, and close hangs up on it', async () => {
  const { run, close, dir } = await open('bash')
  const { stdout } = await run(
    'mkfifo go done; (read -r <go; seq 100000; echo >done; exec sleep 600) & echo $!',
  )
  expect(await run('echo >go; read -r <done; echo on')).toMatchObject({ stdout: 'on\n' })
  const running = run('sleep 600')
  await close()
  expect((await running).signal).toBe('SIGTERM')
  await until(() => !isAlive(Number(stdout)))
  expect(existsSync(dir)).toBe(false)
  await expect(run(':')).rejects.toMatchObject({ code: 'ECLOSED' })
})

test('all output is streamed, and its start and end are kept', async () => {
  const { run } = await open('bash', '', { maxOutput: 14 })
  let streamed = ''
  const onOutput = (text, stream) => (streamed += stream === 'stdout' ? text : '')
  const result = await run('echo first; yes é | head -n 100000; echo last; echo err >&2', { onOutput })
  expect(streamed).toBe(`first\n${'é\n'.repeat(100_000)}last\n`)
  expect(result).toMatchObject({
    stdout: expect.stringMatching(/^first\n.*\n\[299997 bytes left out\]\n.*\nlast\n$/),
    stderr: 'err\n',
    truncated: true,
  })
  const failure = new Error('mine')
  const failing = () => {
    throw failure
  }
  await expect(run('echo; sleep 600', { onOutput: failing })).rejects.toBe(failure)
})

test('commands run at once, and none has a value in the process list', async () => {
  const { run } = await open('bash')
  const command = (id) => `V${id}=$SECRET; PATH=/${id}:$PATH; cat /proc/$$/cmdline # hush`
  const results = await Promise.all(
    Array.from({ length: 10 }, (_, id) => run(command(id), { env: { SECRET: 'hush' } })),
  )
  expect(results.map(({ stdout }) => stdout).join()).not.toContain('hush')
  const { stdout } = await run('echo ${!V*}; echo $PATH | tr : "\\n" | grep -c "^/[0-9]$"')
  expect(stdout).toBe('V0 V1 V2 V3 V4 V5 V6 V7 V8 V9\n10\n')
})

test('a directory that is given keeps its state and its shell, and its rc is not run again', async () => {
  const dir = `${scratch()}/t`
  const first = await open('bash', 'A=rc', { dir })
  await first.run('B=1')
  await first.close()
  const { run, shell } = await open(undefined, 'exit', { dir })
  expect([shell, (await run('echo $A $B')).stdout]).toEqual([first.shell, 'rc 1\n'])
  await expect(open('sh', '', { dir })).rejects.toMatchObject({
    code: 'ETERMINAL',
    message: expect.stringMatching(/not for sh/),
  })
})

test('.bashrc is read once, whether or not the profile reads it', async () => {
  for (const profile of ['. ~/.bashrc', '# no .bashrc', undefined]) {
    const env = homeWith('N=x$N')
    profile ? writeFileSync(`${env.HOME}/.bash_profile`, profile) : rmSync(`${env.HOME}/.bash_profile`)
    const { run } = await open('bash', '', { host: env })
    expect((await run('echo $N')).stdout, profile).toBe('x\n')
  }
})

test("commands are not disturbed by the host's BASH_ENV, or by the loss of its directory", async () => {
  const env = homeWith('')
  writeFileSync(`${env.HOME}/noise`, 'echo noise')
  const { run } = await open('bash', '', { host: { ...env, BASH_ENV: `${env.HOME}/noise` } })
  const [here, gone] = [process.cwd(), scratch()]
  onTestFinished(() => process.chdir(here))
  process.chdir(gone)
  rmSync(gone, { recursive: true })
  expect(await run('echo ${BASH_ENV##*/}')).toMatchObject({ stdout: 'noise\n', stderr: '' })
})

for (const shell of ['bash', 'zsh']) {
  testWith(posix, program(shell))(
    `a start-up file that takes ${shell} away is named for what it did`,
    async () => {
      for (const [rc, code, message, startupTimeout] of [
        ['exit', 'ESHELLEXIT', /exit with status 0/],
        ['exec 2>&2; exit 3', 'ESHELLEXIT', /exit with status 3/],
        ['exec cat', 'ESHELLEXEC', /`exec cat`.*rc: false/],
        ['sleep 600', 'ETIMEDOUT', /timed out after 200 ms.*rc: false/, 200],
      ]) {
        await expect(open(shell, rc, { startupTimeout }), rc).rejects.toMatchObject({
          code,
          message: expect.stringMatching(message),
        })
      }
    },
  )
}

testWith(posix, program('zsh'))(
  'a function that cannot be saved is named, and the terminal works',
  async () => {
    const warnings = []
    const rc = "setopt rcquotes\nf(){ echo 'Couldn''t' }\ng(){ echo g }\nalias h='echo \"it''s\"'"
    const { run } = await open('zsh', rc, { onWarning: (message) => warnings.push(message) })
    expect(warnings).toEqual([expect.stringMatching(/function f is left out/)])
    expect((await run("g; h; A='a''b'")).stdout + (await run('echo $A')).stdout).toBe("g\nit's\na'b\n")
  },
)

test('bad options are named', async () => {
  const refused = (message) => ({ code: 'ERR_INVALID_ARG_VALUE', message: expect.stringMatching(message) })
  await expect(openTerminal({ shell: 'fish' })).rejects.toMatchObject(refused(/"shell".*got "fish"/))
  await expect(openTerminal({ excludes: [] })).rejects.toMatchObject(refused(/got "excludes"/))
  await expect(openTerminal({ shell: '/no/zsh' })).rejects.toMatchObject({ code: 'ENOENT' })
  await expect(openTerminal({ cwd: '/no/such' })).rejects.toMatchObject({ code: 'ENOENT' })
  const { run } = await open('bash')
  await expect(run(':', { timeout: -1 })).rejects.toMatchObject(refused(/"timeout"/))
  for (const [name, value] of Object.entries({ input: 1, merge: 1, save: 'no', encoding: 'hex' }))
    await expect(run(':', { [name]: value })).rejects.toMatchObject(refused(`"${name}"`))
  await expect(run(':', { signal: AbortSignal.abort() })).rejects.toMatchObject({ name: 'AbortError' })
})

testWith(posix)("its errors have the other packages' base class", async () => {
  for (const options of [{ shell: '/nowhere/bash' }, { shell: 1 }])
    await expect(openTerminal(options)).rejects.toBeInstanceOf(AtomicError)
})
