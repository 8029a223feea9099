// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the strings are shell code
import { expect } from 'vitest'
import { expectSame, randomCommands, randomRc } from './differential.js'
import { eachShell } from './shells.js'

eachShell((target) => {
  const { test, sweep, shell, name } = target

  sweep('random commands give what they give in one long-lived shell', async () => {
    await expectSame(target, randomRc, randomCommands(target, 1, 21))
  })

  test("an rc's variables, umask and limits are there for its aliases, and what it unsets is not", async () => {
    const rc = `WORK=/usr/share; alias w='ls -d $WORK/'; umask 077; ulimit -S -n 99; unset LANG`
    const transcript = await expectSame(target, rc, ['w; umask; ulimit -n; echo ${LANG-unset}'])
    expect(transcript).toMatch(/\/usr\/share\/\n0*77\n99\nunset\n/)
  })

  sweep('a variable that is declared first and given a value later has its attributes', async () => {
    const commands = ['export B C', 'A=1 B=2', 'unset C', 'C=3', 'printenv A; printenv B; printenv C']
    if (name === 'bash' || name === 'zsh')
      commands.push('typeset -A map', 'map[k]=1; map[l]=2', 'echo ${map[k]}')
    expect(await expectSame(target, 'export A', commands)).toContain('\n1\n2\n=> 1')
  })

  test('an rc may make HISTFILE readonly', async () => {
    expect(await expectSame(target, 'readonly HISTFILE=~/h; A=1', ['echo $A'])).toContain('\n1\n')
  })

  if (shell === 'sh') return

  const [odd, shown] = {
    bash: [['set -o posix', 'set +o posix', 'alias a="echo it"', 'a'], '$ a\nit\n'],
    zsh: [['functions -c f copy', 'copy'], '$ copy\nit\n'],
  }[shell]
  test(`definitions outlast \`${odd[0]}\``, async () => {
    expect(await expectSame(target, 'f() { echo it; }', odd)).toContain(shown)
  })

  test('the hooks of the prompt run between commands', async () => {
    const rc = 'note() { SEEN="$SEEN ${PWD##*/}"; echo noise; }; PROMPT_COMMAND=note; precmd_functions=(note)'
    const transcript = await expectSame(target, rc, ['SEEN=; cd /usr', 'cd share', 'echo "$SEEN"'])
    expect(transcript).toContain(' usr share\n')
  })
})
