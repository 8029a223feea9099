// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the strings are shell code
// What agents and their users' start-up files commonly do must not give a wrong answer in silence.
import { expect } from 'vitest'
import { posix, program, testWith } from '../support/needs.js'
import { scratch } from '../support/scratch.js'
import { open } from './hosts.js'
import { eachShell } from './shells.js'

eachShell(({ test, path, shell, name, terminal }) => {
  test('strict options end with their command', async () => {
    const { out } = await open(path)
    await out(`set -eu${name === 'dash' ? '' : 'o pipefail'}; A=1`)
    expect(await out('false; false | true; echo $? $A $NONE')).toBe('0 1')
  })

  test("wait does not call an earlier command's job a success", async () => {
    const { run, out } = await open(path)
    await out('mkfifo gate; (read -r go <gate; exit 3) &')
    for (const command of ['wait $!', 'wait', 'job=$!; wait $job'])
      expect(await run(command), command).toMatchObject({
        exitCode: 127,
        stderr: expect.stringMatching(/wait/),
      })
    expect(await out('echo >gate; (exit 4) & wait $!; echo $?')).toBe('4')
  })

  test('an alias that would ask before rm, cp or mv does its work', async () => {
    const { out } = await open(path, `alias rm='rm -i' cp='cp -ip' mv='mv --interactive -v'`)
    await out('echo 1 >a; echo 2 >b; echo 3 >c; echo 4 >d')
    expect(await out('rm d; cp a b; mv b c >log; ls; cat c; wc -l <log | tr -d " "')).toBe('a\nc\nlog\n1\n1')
  })

  test('a command may empty or remove the temporary directory', async () => {
    const { out } = await open(path, '', { host: { TMPDIR: scratch() } })
    await out('A=1; rm -rf "$TMPDIR"')
    for (let round = 0; round < 8; round++) expect(await out('echo $A >/dev/stdout')).toBe('1')
  })

  if (shell === 'sh') return

  test('errors count lines from the first of the command', async () => {
    const { run } = await terminal()
    expect((await run('no-such')).stderr).toMatch(/\b1: (no-such|command not found)/)
    expect((await run(':\n:\nno-such')).stderr).toMatch(/\b3: (no-such|command not found)/)
  })

  test('an rc that is only for interactive shells can be read again', async () => {
    const { out, run } = await open(path, 'case $- in *i*) ;; *) return ;; esac')
    await out(`echo 'export NEW=yes; alias hi="echo hi"' >>~/.${shell}rc; source ~/.${shell}rc`)
    expect(await out('hi $NEW')).toBe('hi yes')
    expect(await run(`. ~/.${shell}rc; exit 3`)).toMatchObject({ stdout: '', stderr: '', exitCode: 3 })
  })

  test('with rc: false no start-up file is read', async () => {
    const { out } = await open(path, 'echo "exit" >~/.zshenv; exit', { rc: false })
    await out('f() { echo f; }')
    expect(await out('f; ls -A ~ | grep -c zshenv')).toBe('f\n0')
  })
})

testWith(posix, program('bash'))('a $SHELL that is not supported is named', async () => {
  const warnings = []
  const { shell } = await open(undefined, '', {
    host: { SHELL: '/usr/bin/fish' },
    onWarning: (text) => warnings.push(text),
  })
  expect([shell, warnings]).toEqual([expect.stringMatching(/bash$/), [expect.stringMatching(/bash.*fish/)]])
})
