// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the strings are shell code
import { createHash } from 'node:crypto'
import { cpSync, linkSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { brotliDecompressSync } from 'node:zlib'
import { terminalScripts } from '@x/shell-atomic'
import { expect, test } from 'vitest'
import { procfs, testWith } from '../support/needs.js'
import { scratch } from '../support/scratch.js'
import { open } from './hosts.js'
import { contents, eachShell, ok, start } from './shells.js'

/**
 * Lays out the terminal that a release made on Linux, with `definitions` and `exclude: ['KEY']`, from the profile
 * `export FIRST=1 TOKEN=hush; alias a="echo a"; set -o noglob`. One command has run: `export OLD=1; cd /usr;
 * alias b="echo b"`, with `set -euo pipefail` in 0.2.0. `script` is the release's wrap of a command that waits.
 */
function storedBy(release, shell, path) {
  const packed = readFileSync(new URL(`stored/${release}.json.br`, import.meta.url))
  const { files, script } = JSON.parse(brotliDecompressSync(packed).toString())[shell]
  const dir = scratch()
  const moved = (text) =>
    text.replaceAll('/tmp/stored-terminal', dir).replaceAll(new RegExp(`/bin/${shell}\\b(?! -c)`, 'g'), path)
  mkdirSync(`${dir}/.shell-atomic`, 0o700)
  for (const [name, text] of Object.entries(files)) {
    if (text === null) mkdirSync(`${dir}/.shell-atomic/${name}`, 0o700)
    else writeFileSync(`${dir}/.shell-atomic/${name}`, moved(text), { mode: name === 'run' ? 0o700 : 0o600 })
  }
  linkSync(`${dir}/.shell-atomic/run`, `${dir}/run`)
  return { dir, script: moved(script) }
}

eachShell(({ test, terminal, sh, shell, path, need }) => {
  for (const release of ['0.1.0', '0.2.0']) {
    testWith(need, procfs)(
      `a terminal of ${release} opens with its state, under its running command`,
      async () => {
        const { dir, script } = storedBy(release, shell, path)
        const running = sh(script, { input: null })
        await running.printed('ready')
        const { out } = await open(path, 'export TOKEN=rc', { dir, env: { FIRST: 'host' } })
        await out('PLAIN=1; export KEY=hush')
        running.child.stdin.end('\n')
        await ok(running)

        const show =
          'a; b; false; false | true; echo $? $NONE $FIRST $OLD$SLOW$PLAIN ${TOKEN-unset} $PWD /us*'
        expect(await out(show)).toBe('a\nb\n0 host 111 rc /usr /us*')
        expect(await ok(start(`${dir}/run`, ['--exclude', 'FOR_A_CHECKPOINT', '--', show]))).toBe(
          'a\nb\n0 1 111 unset /usr /us*\n',
        )
        expect(Object.values(contents(dir)).join()).not.toMatch(/hush/)
      },
    )
  }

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
  ).toEqual(['3', '5ddcbcd859ac'])
})
