// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the strings are shell code
import { readFileSync, statSync, writeFileSync } from 'node:fs'
import { captureScript, restoreScript } from '@x/shell-atomic'
import { expect } from 'vitest'
import { procfs, testWith } from '../support/needs.js'
import { scratch } from '../support/scratch.js'
import { baseEnv, eachShell, ok, start } from './shells.js'

const functions = `
_helper() { printf '%s\\n' "$1"; }
greet() { _helper "hello
declare -x NOT=1
}"; }
quoted() { cat <<'END'
$HOME \x1e
END
}`

eachShell(({ test, sh, shell, path: executable, need }) => {
  async function capture(profile, options = {}, host = {}) {
    const path = `${scratch()}/snapshot`
    const captured = await sh(`${profile}\n${captureScript({ shell, path, ...options })}`, host)
    const restore = restoreScript({ shell, path })
    // zsh parses all of its -c argument at once, which is too early for aliases.
    const after = (command, before = '') =>
      ok(start(executable, [], { input: `${before}\n${restore}${command}` }))
    return { path, captured, restore, after }
  }

  test('a login shell comes back: exports, aliases and safe options, but no others', async () => {
    const home = scratch()
    const profile = `export A='x
y'; PLAIN=1; export R=1; readonly R; alias say='echo "it'\\''s"' ..='echo up'; alias -- -='echo back' 2>/dev/null
      set -C -o noglob -u -e`
    writeFileSync(
      `${home}/${shell === 'zsh' ? '.zprofile' : '.profile'}`,
      profile.replace('2>/dev/null', '$& || :'),
    )
    const path = `${home}/snapshot`
    await start(executable, ['-l', '-c', captureScript({ shell, path })], { env: { HOME: home } })
    expect(statSync(path).mode & 0o777).toBe(0o600)
    const check = 'say\n..\n-\necho "$A" $PLAIN $R /us*; false; { true >snapshot; } 2>/dev/null || echo kept'
    const input = restoreScript({ shell, path }) + check
    expect(await ok(start(executable, [], { input, cwd: home }))).toBe("it's\nup\nback\nx\ny 1 /us*\nkept\n")
  })

  test("capturing is not led astray by the shell's state, and does not change it", async () => {
    const { captured, after, path } = await capture(
      `printf() { echo no; }; mv() { echo no; }; export KEY=hush A=1 PATH=/nowhere; IFS=A; umask 777
      ${shell === 'bash' ? 'shopt -s expand_aliases nocasematch' : ''}
      ${shell === 'zsh' ? 'setopt rcquotes ksharrays shwordsplit; alias -g function=no' : ''}
      alias printf=false cat=false eval=false export=false set=false; trap 'echo $A' EXIT; \\set -aeuC`,
      { exclude: ['KE?', 'a'] },
    )
    expect(captured).toMatchObject({ status: 0, stdout: '1\n', stderr: '' })
    expect(readFileSync(path, 'utf8')).not.toMatch(/hush/)
    expect(await after('echo $A $PATH')).toBe('1 /nowhere\n')
  })

  test('an interactive shell is captured too', async () => {
    const home = scratch()
    for (const name of ['.bashrc', '.zshrc']) writeFileSync(`${home}/${name}`, 'alias mv=false hi="echo hi"')
    const path = `${home}/snapshot`
    const env = { HOME: home, ENV: `${home}/.bashrc` }
    expect((await start(executable, ['-i', '-c', captureScript({ shell, path })], { env })).status).toBe(0)
    expect(await ok(start(executable, [], { input: `${restoreScript({ shell, path })}hi` }))).toBe('hi\n')
  })

  test('restoring survives set -eu, a readonly variable and a second go', async () => {
    const { after, restore } = await capture('export A=1 B=2 C=3; alias export=false')
    expect(await after(`${restore}echo $A $B $C $1`, 'set -eu -- one; readonly B=mine')).toBe(
      '1 mine 3 one\n',
    )
  })

  test('restoring leaves set -e as it was', async () => {
    const bash = shell === 'bash'
    const { after } = await capture(bash ? 'shopt -s nocasematch' : '')
    const show = 'test "${-#*e}" = "$-" && echo off || echo on'
    expect(await after(show, 'set -e')).toBe('on\n')
    expect(await after(show, bash ? 'set -E' : '')).toBe('off\n')
  })

  test("another shell's snapshot, another version's, any other file or none is refused", async () => {
    const path = `${scratch()}/snapshot`
    const other = shell === 'zsh' ? 'bash' : 'zsh'
    for (const [text, message] of [
      [undefined, 'cannot read the snapshot'],
      [`# shell-atomic snapshot 1 ${other}\necho ran\n`, `is a snapshot of ${other}, not of ${shell}`],
      [`# shell-atomic snapshot 2 ${shell}\necho ran\n`, 'another version'],
      ['echo ran', 'is not a snapshot'],
    ]) {
      if (text) writeFileSync(path, text)
      const result = await sh(`${restoreScript({ shell, path })}echo $?`)
      expect(result).toMatchObject({ stdout: '126\n', stderr: expect.stringContaining(message) })
    }
    for (const script of [captureScript, restoreScript]) {
      const result = await sh(script({ shell: other, path }))
      expect(result).toMatchObject({
        status: 126,
        stderr: expect.stringContaining(`this script is for ${other}`),
      })
    }
  })

  if (shell === 'sh') return

  test('functions come back whole, helpers too, and are not rewritten by aliases', async () => {
    const { after, restore } = await capture(`${functions}\nalias greet='greet x' _helper=false`)
    expect(await after(`${restore}greet; quoted`)).toBe('hello\ndeclare -x NOT=1\n}\n$HOME \x1e\n')
  })

  testWith(need, procfs)('200 functions restore without a fork', async () => {
    const { after } = await capture(
      Array.from({ length: 200 }, (_, i) => `f${i}() { echo ${i}; }`).join('\n'),
    )
    // The eleventh field counts the page faults of children, and no child runs without one.
    const output = await after('f199; read -r stat </proc/$$/stat; echo "$stat"')
    expect(output).toMatch(/^199\n(\S+ ){10}0 /)
  })

  if (shell === 'zsh') {
    test('tied arrays, autoload stubs, and global and suffix aliases come back', async () => {
      const dir = scratch()
      writeFileSync(`${dir}/lazy`, 'echo loaded')
      const { after } = await capture(`path+=(/extra); fpath+=(${dir}); autoload -Uz lazy; setopt extendedglob
        alias -g UP='| tr a-z A-Z'; alias -s txt=echo`)
      const output = await after('lazy UP\na.txt\necho $path[-1] $PATH /us(r)#')
      expect(output).toBe(`LOADED\na.txt\n/extra ${baseEnv.PATH}:/extra /usr\n`)
    })

    test('a function that cannot be read back is left out and named', async () => {
      for (const broken of [
        'f() { repeat 2; do :; done }; disable -r repeat',
        `setopt rcquotes; eval "f() { echo 'Couldn''t' }"`,
      ]) {
        const { captured, after } = await capture(`g() { echo kept }; ${broken}`)
        expect(captured).toMatchObject({
          status: 0,
          stderr: expect.stringMatching(/^shell-atomic: function f is left out.*\n$/),
        })
        expect(await after('g')).toBe('kept\n')
      }
    })
    return
  }

  test('a function that needs extglob, and an exported one, come back', async () => {
    const { after } = await capture(`shopt -s extglob; set -o pipefail
      f() { case $1 in +(a)) echo many ;; esac; }; g() { echo shared; }; export -f g
      shopt -u extglob`)
    const output = await after(
      'shopt -q extglob || echo off; shopt -s extglob; f aaa; "$BASH" -c g; false | true || echo failed',
    )
    expect(output).toBe('off\nmany\nshared\nfailed\n')
  })

  test('a here-document that feeds a pipe spoils no other function', async () => {
    const { after, captured } = await capture(`a() { cat <<END | tr a-z A-Z\nloud\nEND\n}\n${functions}`)
    const isKept = !captured.stderr.includes('function a is left out')
    expect(isKept).toBe(!(await ok(sh('echo $BASH_VERSION'))).startsWith('3.'))
    expect(await after('a 2>/dev/null; quoted')).toBe(`${isKept ? 'LOUD\n' : ''}$HOME \x1e\n`)
  })

  test('a snapshot of a newer bash is refused', async () => {
    const { path, restore } = await capture('export A=1')
    writeFileSync(path, readFileSync(path, 'utf8').replace(/>= \d+/, '>= 99'))
    const result = await sh(`${restore}echo $? $A`)
    expect(result).toMatchObject({
      stdout: '126\n',
      stderr: expect.stringMatching(/cannot restore a snapshot of bash/),
    })
  })
})
