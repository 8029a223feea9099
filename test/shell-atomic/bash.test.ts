// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the strings are shell code
// What our bash code borrows to be quick, a locale and the history list, must not show.
import { chownSync, existsSync } from 'node:fs'
import { terminalScripts } from '@x/shell-atomic'
import { expect } from 'vitest'
import { procfs, testWith } from '../support/needs.js'
import { scratch } from '../support/scratch.js'
import { contents, eachShell, ok } from './shells.js'

const nobody = 65534

eachShell(
  ({ test, sweep, terminal, sh, need }) => {
    testWith(need, procfs)('no process is started before the command of an ordinary user', async () => {
      const home = scratch()
      const user = process.getuid() === 0 ? { uid: nobody, gid: nobody } : {}
      if (user.uid) chownSync(home, nobody, nobody)

      const scripts = terminalScripts({ shell: 'bash', dir: `${home}/terminal` })
      await ok(sh(scripts.init(), user))
      // The eleventh field counts the page faults of children, and no child runs without one.
      const stat = await ok(sh(scripts.wrap('read -r stat </proc/$$/stat; echo "$stat"'), user))
      expect(stat).toMatch(/^(\S+ ){10}0 /)
    })

    testWith(need, procfs)('a command runs in its own locale', async () => {
      const { out } = await terminal()
      const show = 'x=é; echo "${#x} ${LC_CTYPE-unset}"'
      expect(await out(show)).toBe('1 unset\n')
      expect(await out(show, { env: { LC_CTYPE: 'C' } })).toBe('2 C\n')
      expect(await out(show, {}, { env: { LC_CTYPE: 'POSIX' } })).toBe('2 POSIX\n')
      const steps = [
        ['export LC_CTYPE', '1 unset'],
        ['readonly LC_CTYPE; export LANG=C', '2 unset'],
        ['export LANG=C.UTF-8 LC_CTYPE=C', '2 C'],
        ['unset LC_CTYPE', '1 unset'],
      ]
      for (const [command, shown] of steps) {
        await out(command)
        expect(await out(show), command).toBe(`${shown}\n`)
      }
    })

    test('a value that is only printed differently in a new locale is no change', async () => {
      const { out, dir } = await terminal({ profile: 'export A=é' })
      const before = contents(dir)
      await out('LC_ALL=C.UTF-8 2>/dev/null; B=1')
      expect(contents(dir)).toEqual(before)
    })

    sweep('a command finds the history empty, and whatever it does to it, is saved', async () => {
      const { out, home } = await terminal()
      expect(await out('history')).toBe('')
      const settings = [
        'export HISTSIZE=0 HISTIGNORE="*" HISTCONTROL=ignoreboth:erasedups',
        'unset HISTIGNORE; export HISTSIZE=1',
        'unset HISTSIZE; history -s one',
        'readonly HISTSIZE=1',
        'readonly HISTIGNORE="*"',
        `readonly TMPDIR='${home}/x; : >${home}/ran;'`,
        'enable -n fc',
        'umask 777',
        `HISTFILE=${home}/history; set -o history`,
      ]
      for (const [index, setting] of settings.entries()) {
        await out(`${setting}; export N${index}=${index}`)
        expect(await out(`echo $N${index}`), setting).toBe(`${index}\n`)
        if (index === 0) expect(await out('echo "$HISTSIZE $HISTIGNORE"')).toBe('0 *\n')
      }
      expect(existsSync(`${home}/ran`)).toBe(false)
    })

    test("a host's file size limit stops no command", async () => {
      const { scripts } = await terminal()
      expect(await ok(sh(`ulimit -f 0\n${scripts.wrap('echo ran; trap -p XFSZ')}`))).toBe('ran\n')
    })
  },
  ({ shell }) => shell === 'bash',
)
