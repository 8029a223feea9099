// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the strings are shell code
import { expect } from 'vitest'
import { expectSame, randomCommands, randomRc } from './differential.js'
import { eachShell } from './shells.js'

eachShell((target) => {
  const { test, shell } = target

  test('random commands give what they give in one long-lived shell', async () => {
    await expectSame(target, randomRc, randomCommands(target, 1, 21))
  })

  test("an rc's variables, umask and limits are there for its aliases, and what it unsets is not", async () => {
    const rc = `WORK=/usr/share; alias w='ls -d $WORK/'; umask 077; ulimit -S -n 99; unset LANG`
    const transcript = await expectSame(target, rc, ['w; umask; ulimit -n; echo ${LANG-unset}'])
    expect(transcript).toMatch(/\/usr\/share\/\n0*77\n99\nunset\n/)
  })

  if (shell === 'sh') return
  test('the hooks of the prompt run between commands', async () => {
    const rc = 'note() { SEEN="$SEEN ${PWD##*/}"; echo noise; }; PROMPT_COMMAND=note; precmd_functions=(note)'
    const transcript = await expectSame(target, rc, ['SEEN=; cd /usr', 'cd share', 'echo "$SEEN"'])
    expect(transcript).toContain(' usr share\n')
  })
})
