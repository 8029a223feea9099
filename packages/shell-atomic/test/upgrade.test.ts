// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the strings are shell code
import { createHash } from 'node:crypto'
import { cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { terminalScripts } from '@x/shell-atomic'
import { expect, test } from 'vitest'
import { releaseTest, version } from '../../../test/release/versions.js'
import { posix } from '../../../test/support/needs.js'
import { scratch } from '../../../test/support/scratch.js'
import { contents, eachShell, ok, start } from './shells.js'

eachShell(({ test, terminal, sh, shell, path, need }) => {
  releaseTest(posix, need)(
    "the last release's terminal is upgraded with its state, under its running commands",
    async () => {
      const dir = scratch()
      const options = { shell, dir, executable: path }
      const old = version('old').load('shell-atomic').terminalScripts
      const [before, now] = [old(options), terminalScripts(options)]
      const profile = 'export FIRST=1 TOKEN=hush; alias a="echo a"; set -o noglob'
      await ok(sh(`${profile}\n${old({ ...options, exclude: ['KEY'], definitions: true }).init()}`))
      await ok(sh(before.wrap('export OLD=1; cd /usr; alias b="echo b"')))
      await ok(sh(now.wrap('export EARLY=1')))
      const running = sh(before.wrap('export SLOW=1; echo ready; read -r go'), { input: null })
      await running.printed('ready')

      await Promise.all([1, 2].map(() => ok(sh(terminalScripts({ ...options, exclude: ['TOKEN'] }).init()))))
      await ok(sh(now.wrap('PLAIN=1')))
      running.child.stdin.end('\n')
      await ok(running)
      await ok(sh(before.init() + before.wrap('LATE=1')))
      expect((await sh(now.wrap('export KEY=hush'))).stderr).toMatch(/excluded/)

      const show = 'a; b; echo $FIRST$OLD$EARLY$SLOW$PLAIN$LATE ${TOKEN-unset} $PWD /us*'
      for (const exclude of ['KEY', 'FOR_A_CHECKPOINT'])
        expect(await ok(start(`${dir}/run`, ['--exclude', exclude, '--', show]))).toBe(
          'a\nb\n111111 unset /usr /us*\n',
        )
      expect(Object.values(contents(dir)).join()).not.toMatch(/hush/)
    },
  )

  test('init brings older code up, and leaves newer code alone', async () => {
    const { out, state, scripts } = await terminal({ profile: 'export A=1' })
    const loader = `${state}/runtime-1.${shell}`
    const current = readFileSync(loader, 'utf8')
    const code = readdirSync(state).find((name) => name.startsWith('code-'))
    for (const other of [0, 99]) {
      const changed = current.replace(/code([- ])\d+/g, `code$1${other}`)
      cpSync(`${state}/${code}`, `${state}/code-${other}`, { recursive: true })
      writeFileSync(loader, changed)
      await ok(sh(scripts.init()))
      expect(readFileSync(loader, 'utf8')).toBe(other ? changed : current)
      expect(await out('echo $A')).toBe('1\n')
    }
  })
})

test('a change to the code comes with a new version, or it would reach no terminal that exists', () => {
  const scripts = ['bash', 'zsh', 'sh'].map((shell) => terminalScripts({ shell, dir: '/d' }).init())
  const files = scripts.map((text) => text.slice(text.indexOf('__sa_version='), text.indexOf("\n\\eval '")))
  const digest = createHash('sha256').update(files.join()).digest('hex').slice(0, 12)
  expect(
    [/__sa_version='(\d+)'/.exec(files[0])[1], digest],
    'raise codeVersion, unless it is unreleased',
  ).toEqual(['2', 'b7eeba65f0f1'])
})
