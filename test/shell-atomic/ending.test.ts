// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the strings are shell code
import { readFileSync } from 'node:fs'
import { parseOutput } from '@x/shell-atomic'
import { expect } from 'vitest'
import { contents, eachShell, ok } from './shells.js'

const marker = 'MARK'
const failure = expect.toSatisfy((status) => status > 0)

/** What follows an export, with the status and output that the command must have. */
const endings = [
  ['exit 3', 3, ''],
  ['f() { exit 4; }; f', 4, ''],
  ['set -e; false; echo no', 1, ''],
  ['set -e; f() { false; echo no; }; f', 1, ''],
  ['(exit 2); echo on', 0, 'on\n'],
  ['trap "echo bye" EXIT', 0, 'bye\n'],
  ['trap \'echo "bye $?"\' EXIT; exit 5', 5, 'bye 5\n'],
  ['set -e; trap \'echo "bye $?"\' 0; false', 1, 'bye 1\n'],
  ['trap "echo bye; exit 7" EXIT; exit 1', 7, 'bye\n'],
  ['trap -- "echo bye" INT EXIT; trap - EXIT; exit 6', 6, ''],
  ['trap "" EXIT; exit 6', 6, ''],
  [
    '(trap "echo sub" EXIT; export A=sub); echo x | { trap : EXIT; export A=pipe; cat; } | cat; exit 2',
    2,
    'sub\nx\n',
  ],
  ['trap "echo got; exit 9" TERM; kill -s TERM $$; echo no', 9, 'got\n'],
  ['exec >/dev/null; echo hidden', 0, ''],
  ['exec >/dev/null 2>&1; exit 8', 8, ''],
  ['cat <<END\nhere\nEND', 0, 'here\n'],
  ['echo last # comment', 0, 'last\n'],
]

/** State that a command leaves behind, none of which may reach the code that saves it. */
const leftovers = [
  'set -euCaf',
  'IFS=A_',
  'readonly IFS=:',
  'unset IFS PWD HOME',
  'umask 777',
  'PATH=/nowhere; readonly PATH',
  'ln() { echo no; }; mv() { echo no; }; printf() { echo no; }; umask() { echo no; }; pwd() { echo no; }',
  'alias ln="echo no" printf="echo no" eval="echo no" set="echo no" export="echo no" exit="echo no" unset="echo no"',
  'readonly dir=1 tmp=1 name=1 i=1 n=1 rc=1 A',
]

const leftoversOf = {
  bash: [
    'shopt -s nocasematch failglob nullglob extglob',
    'set -o posix',
    'set -ET; trap "echo no" ERR RETURN',
  ],
  zsh: [
    'setopt ksharrays shwordsplit rcquotes rcexpandparam globsubst warncreateglobal',
    'emulate sh',
    'alias -g 077=no',
  ],
  sh: [],
}

eachShell(({ test, sweep, terminal, name, shell, sh }) => {
  test('state is saved however the command ends', async () => {
    const { run, out, home } = await terminal()
    for (const [index, [ending, status, output]] of endings.entries()) {
      const result = await run(`export A=${index}; ${ending}`, { marker })
      expect(parseOutput(result.stdout, marker), ending).toEqual({ output, cwd: home, exitCode: status })
      expect(result, ending).toMatchObject({ status, stderr: '' })
      expect(await out('echo $A'), ending).toBe(`${index}\n`)
    }
  })

  test('state is saved after a fatal error, and a syntax error harms nothing', async () => {
    const { run, out } = await terminal()
    expect(await run('export A=1; echo ${MISSING?}')).toMatchObject({ status: failure, stdout: '' })
    expect(await run('export A=2; echo "unclosed')).toMatchObject({ status: failure, stdout: '' })
    expect(await out('echo $A')).toBe('1\n')
  })

  sweep('what a command leaves in its shell does not reach ours', async () => {
    const { out, state } = await terminal()
    for (const [index, leftover] of [...leftovers, ...leftoversOf[shell]].entries()) {
      for (const end of ['', '\n\\exit 0']) {
        const value = `${end ? 'V' : 'v'}'${index}`
        expect(await out(`export A="${value}"; ${leftover}${end}`), leftover).toBe('')
        expect(await out('echo "$A"; export PATH=/usr/bin:/bin'), leftover).toBe(`${value}\n`)
      }
    }
    expect(await ok(sh(`find ${state}/log -type f ! -perm 600`))).toBe('')
  })

  test('a trace shows the command and none of our work', async () => {
    const { run } = await terminal()
    const { stderr } = await run('set -x; export A=1', { marker })
    expect(stderr).toMatch(/export '?A=1/)
    expect(stderr).not.toMatch(/__sa_|__SA_/)
  })

  test('a killed command saves nothing and prints no marker', async () => {
    const { run, dir } = await terminal()
    const before = contents(dir)
    for (const signal of ['SIGKILL', 'SIGTERM', 'SIGINT', 'SIGHUP']) {
      const running = run("export A=1; sh -c 'echo ready; exec sleep 600'", { marker })
      await running.printed('ready')
      running.kill(signal)
      const { stdout, status } = await running
      expect(parseOutput(stdout, marker), signal).toEqual({
        output: 'ready\n',
        cwd: undefined,
        exitCode: undefined,
      })
      expect(status, signal).not.toBe(0)
    }
    expect(contents(dir)).toEqual(before)
  })

  test("a background job does not hold the host's pipe", async () => {
    const { out, home } = await terminal()
    await out('mkfifo gate; (read -r line <gate; echo "$line" >seen) </dev/null >/dev/null 2>&1 &', {
      marker,
    })
    await out('echo go >gate')
    await expect.poll(() => readFileSync(`${home}/seen`, 'utf8'), { timeout: 60_000 }).toBe('go\n')
  })

  test('a script may run in a subshell of its host', async () => {
    const { scripts, out } = await terminal()
    const host = `(${scripts.wrap('trap "echo bye" EXIT; export A=1; exit 3')}); echo "$? \${A-unset}"`
    expect(await ok(sh(host))).toBe('bye\n3 unset\n')
    expect(await out('echo $A')).toBe('1\n')
  })

  test("a save that fails is reported, and the status is still the command's", async () => {
    const { run, out } = await terminal()
    const result = await run('export A="$(printf %05000d 0)"; trap "" XFSZ; ulimit -f 1; exit 3')
    expect(result).toMatchObject({ status: 3, stderr: expect.stringMatching(/not saved/) })
    await out('export B=1')
    expect(await out('echo ${A-unset} $B')).toBe('unset 1\n')
  })

  if (!name.startsWith('bash')) return
  test('ERR, RETURN and DEBUG traps fire as they do in a bare shell', async () => {
    const { run } = await terminal()
    for (const command of [
      'trap "echo err" ERR; false; trap - ERR; false; echo end',
      'trap "echo first" ERR; trap \'echo "second $?"\' ERR; false',
      'f() { trap "echo back; trap - RETURN" RETURN; echo in; }; f; g() { echo g; }; g',
      'trap "echo step" DEBUG; echo one; trap - DEBUG; echo two',
      'set -e; trap : NO_SUCH_SIGNAL || echo refused',
    ]) {
      expect((await run(command)).stdout, command).toBe((await sh(command)).stdout)
    }
  })
})
