// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the strings are shell code
// What we must leave alone or keep quiet: the user's history, the host's terminal, and secrets.
import { readFileSync, writeFileSync } from 'node:fs'
import { fileURLToPath } from 'node:url'
import {
  atomicWriteScript,
  captureScript,
  quote,
  restoreScript,
  secretPatterns,
  terminalScripts,
} from '@x/shell-atomic'
import { expect } from 'vitest'
import { posix, procfs, program, testWith } from '../support/needs.js'
import { scratch } from '../support/scratch.js'
import { homeWith } from './hosts.js'
import { contents, eachShell, isHeavy, ok, start } from './shells.js'

const bin = fileURLToPath(new URL('../../packages/shell-atomic/bin/shell-atomic.js', import.meta.url))
const history = Array.from({ length: 500 }, (_, index) => `${index + 1}\n`).join('')
const historyRc = {
  bash: 'HISTFILESIZE=500; PROMPT_COMMAND="history -a"',
  zsh: 'HISTFILE=~/.bash_history HISTSIZE=500 SAVEHIST=500; setopt sharehistory histignorespace',
}

eachShell(
  ({ test, shell, path }) => {
    async function historyAfter(feed, rc = historyRc[shell]) {
      const env = homeWith(rc)
      for (const name of ['.bash_history', '.history']) writeFileSync(`${env.HOME}/${name}`, history)
      await feed((input) => start(path, ['-l', '-i'], { env, cwd: env.HOME, input }))
      return ['.bash_history', '.history'].map((name) => readFileSync(`${env.HOME}/${name}`, 'utf8'))
    }

    test('no script that is fed to an interactive shell changes its history file', async () => {
      const terminal = terminalScripts({ shell, dir: 't', executable: path, definitions: true })
      const scripts = [
        terminal.init(),
        terminal.wrap('export HISTFILE=~/.history HISTFILESIZE=500 A=1'),
        captureScript({ shell, path: 's' }),
        restoreScript({ shell, path: 's' }),
        atomicWriteScript({ shell, path: 'w', from: 'echo' }),
        terminalScripts({ shell: shell === 'zsh' ? 'bash' : 'zsh', dir: 'u' }).init(),
      ]
      const feed = async (run) => {
        for (const script of scripts) await run(script)
        expect((await run(terminal.wrap('echo "A=$A"'))).stdout).toContain('A=1\n')
        await run(terminal.dispose())
      }
      expect(await historyAfter(feed)).toEqual([history, history])
      const plainly = 'HISTFILE=~/.bash_history HISTSIZE=500 SAVEHIST=500'
      expect(await historyAfter((run) => run(terminal.init()), plainly)).toEqual([history, history])
    })

    test('control: other input does', async () => {
      expect((await historyAfter((run) => run('{\n:\n}\n')))[0]).not.toBe(history)
    })
  },
  ({ shell }) => isHeavy && shell !== 'sh',
)

eachShell(({ test, sweep, terminal, sh, shell, path, need }) => {
  sweep("a later exclude scrubs the stored value for good, and lets the host's through", async () => {
    for (const way of ['wrap', 'init']) {
      const profile = 'export KEY=hush-1 KEPT=1; PLAIN_KEY=hush-2'
      const { out, dir } = await terminal({ profile, definitions: true })
      await out('export KEY=hush-3')
      await ok(sh(terminalScripts({ shell, dir, exclude: ['*KEY'], executable: path })[way](':')))
      expect(Object.values(contents(dir)).join(), way).not.toMatch(/hush/)
      expect(await out('echo $KEY $KEPT ${PLAIN_KEY-unset}', {}, { env: { KEY: 'host' } })).toBe(
        'host 1 unset\n',
      )
    }
  })

  test('an excluded name that the rc exports is named, and an unset of one sticks', async () => {
    const scripts = terminalScripts({ shell, dir: scratch(), exclude: secretPatterns, executable: path })
    const env = { GH_TOKEN: 'hush' }
    const { stderr } = await sh(`export OPENAI_API_KEY=hush\n${scripts.init()}`, { env })
    expect(stderr).toMatch(/^shell-atomic: excluded.*OPENAI_API_KEY\n$/)
    await ok(sh(scripts.wrap('unset GH_TOKEN'), { env }))
    expect(await ok(sh(scripts.wrap('echo ${GH_TOKEN-unset}'), { env }))).toBe('unset\n')
  })

  testWith(need, procfs)('the value of --env is not in the process list while the command runs', async () => {
    const { dir } = await terminal()
    const command = 'echo "$A $B ${__SA_env_A-}"; cat /proc/$$/cmdline /proc/$PPID/cmdline >&2'
    const flags = ['--env', 'A=hush=1', '--env', 'B', '--', command]
    for (const [file, ...args] of [[`${dir}/run`], [process.execPath, bin, 'run', '--dir', dir]]) {
      const { stdout, stderr } = await start(file, [...args, ...flags], { env: { B: 'hush-2' } })
      expect(stdout).toBe('hush=1 hush-2 \n')
      expect(stderr).not.toContain('hush')
    }
  })
})

const withTerminal = testWith(posix, procfs, program('script', 'bsdutils'), program('bash'))

/** Runs a host on a new terminal, and tells which terminal each start-up file could reach. */
async function reached(host) {
  const env = homeWith('(: </dev/tty) 2>/dev/null && echo taken >>~/seen || echo none >>~/seen')
  await start('script', ['-qec', host, '/dev/null'], { env, cwd: env.HOME, input: null })
  return readFileSync(`${env.HOME}/seen`, 'utf8')
}

withTerminal("interactive shells cannot reach their host's terminal", async () => {
  const run = `${quote(process.execPath)} ${quote(bin)} run --interactive --dir`
  expect(await reached(`${run} a -- : & ${run} b -- : & ${run} c -- : & wait`)).toBe('none\n'.repeat(3))
})

withTerminal("control: one in the host's session can", async () => {
  expect(await reached('bash -il -c :')).toBe('taken\n')
})
