// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the strings are shell code
import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs'
import { parseOutput, quote, terminalScripts } from '@x/shell-atomic'
import { expect } from 'vitest'
import { contents, eachShell, ok, start } from './shells.js'

eachShell(({ test, sweep, terminal, sh, shell, path }) => {
  test('exports, unsets and cd carry on; plain variables do not', async () => {
    const { out, home } = await terminal({ profile: 'export FIRST=1 SECOND=2; PLAIN=0' })
    await out('export A=1 EMPTY=; B=2; FIRST=changed; unset SECOND; mkdir sub; cd sub')
    const shown = await out('echo "$A|${EMPTY-unset}|${B-unset}|$FIRST|${SECOND-unset}|${PLAIN-unset}|$PWD"')
    expect(shown).toBe(`1||unset|changed|unset|unset|${home}/sub\n`)
    expect(await out('cd - >/dev/null; printenv A; pwd')).toBe(`1\n${home}\n`)
  })

  test('a command that changes nothing writes nothing', async () => {
    const { out, dir } = await terminal({ profile: 'export A=1', definitions: true })
    const before = contents(dir)
    await out('export A=1; (B=2); (cd /); (export C=3); export D=4; unset D', { env: { E: '5' } })
    expect(contents(dir)).toEqual(before)
  })

  sweep('an unset of an inherited variable sticks through checkpoints, which bury old values', async () => {
    const { out, dir, state } = await terminal({ profile: 'export TOKEN=first-secret' })
    const host = { env: { INHERITED: 'yes' } }
    await out('unset INHERITED; export TOKEN=second-secret KEPT=1; cd /usr', {}, host)
    for (let i = 2; i <= 33; i++) await out(`export TOKEN=${i}`)
    expect(await out('echo "${INHERITED-unset} $TOKEN $KEPT $PWD"', {}, host)).toBe('unset 33 1 /usr\n')
    expect(Object.values(contents(dir)).join()).not.toMatch(/-secret/)
    expect(readdirSync(`${state}/checkpoints`)).toEqual(['32'])
    expect(readdirSync(`${state}/log`)).toHaveLength(33)
  })

  test("a call's cwd and env are not saved, but its changes are", async () => {
    const { out, home } = await terminal({ profile: 'export A=saved' })
    mkdirSync(`${home}/-sub/deeper`, { recursive: true })
    const call = { cwd: '-sub', env: { A: 'once', B: 'once', C: undefined } }
    const show = 'echo "$A ${B-unset} ${PASSED-unset} $PWD"'
    expect(await out(`export D=1; ${show}`, call, { env: { PASSED: 'h' } })).toBe(
      `once once h ${home}/-sub\n`,
    )
    expect(await out(show)).toBe(`saved unset unset ${home}\n`)
    await out('cd deeper; B=changed', call)
    expect(await out(show)).toBe(`saved changed unset ${home}/-sub/deeper\n`)
  })

  test('a bad cwd or a vanished terminal exits 126 and runs nothing', async () => {
    const { run, dir } = await terminal()
    const refusal = (text) => ({ status: 126, stdout: '', stderr: expect.stringContaining(text) })
    expect(await run('echo ran', { cwd: '/no/such' })).toMatchObject(refusal('cannot enter /no/such'))
    rmSync(dir, { recursive: true })
    expect(await run('echo ran')).toMatchObject(refusal(`no terminal in ${dir}`))
  })

  sweep('when its directory vanishes, one command is refused and the terminal moves up', async () => {
    const { run, out, home } = await terminal()
    for (const commands of [['cd a/b', `rm -r ${home}/a`], [`cd a/b; rm -r ${home}/a`]]) {
      mkdirSync(`${home}/a/b`, { recursive: true })
      for (const command of commands) await out(command)
      expect(await run('echo ran')).toMatchObject({ status: 126, stdout: '' })
      expect(await out('pwd')).toBe(`${home}\n`)
    }
  })

  sweep('a damaged log is refused, not half applied', async () => {
    const { run, out, state } = await terminal()
    await out('export A=1')
    const whole = readFileSync(`${state}/log/1`, 'utf8')
    for (const cut of ['__SA_at=', 'A=']) {
      writeFileSync(`${state}/log/1`, whole.slice(0, whole.indexOf(cut) + cut.length))
      expect(await run('echo ran'), cut).toMatchObject({ status: 126, stdout: '' })
    }
    writeFileSync(`${state}/log/1`, '')
    expect(await run('echo ran')).toMatchObject({
      status: 126,
      stdout: '',
      stderr: expect.stringMatching(/damaged/),
    })
  })

  sweep('a terminal that lacks some of its code runs a command rightly or not at all', async () => {
    const { run, out, state, home } = await terminal({ profile: "alias hi='echo hi'", definitions: true })
    await out("export A=1; alias ho='echo ho'")
    const code = Object.keys(contents(state)).filter((name) => /^(?!log|checkpoints|tmp\.)/.test(name))
    const right = { status: 0, stdout: 'hi\nho\n1 2 /usr\n' }
    const refused = []
    for (const name of code) {
      renameSync(`${state}/${name}`, `${home}/aside`)
      for (const damage of ['missing', 'empty']) {
        if (damage === 'empty') writeFileSync(`${state}/${name}`, '')
        const { status, stdout } = await run('hi; ho; echo $A $B $PWD', { cwd: '/usr', env: { B: '2' } })
        expect({ status, stdout }, `${name} is ${damage}`).toEqual(
          status ? { status: 126, stdout: '' } : right,
        )
        if (status) refused.push(name)
      }
      renameSync(`${home}/aside`, `${state}/${name}`)
    }
    expect(refused).toEqual(expect.arrayContaining(['base', 'code-3/definitions', 'code-3/options']))
  })

  sweep('without the code to move up, a command is still not run in another directory', async () => {
    const { run, out, state } = await terminal()
    await out('mkdir gone; cd gone; rmdir ../gone')
    rmSync(`${state}/code-3/move-up`)
    expect(await run('echo ran')).toMatchObject({ status: 126, stdout: '' })
  })

  sweep('a stray file among the checkpoints is not loaded', async () => {
    const { out, state } = await terminal({ profile: 'export A=1' })
    await out('export B=2')
    for (const name of ['+notes', '-0']) writeFileSync(`${state}/checkpoints/${name}`, 'echo stray\n')
    expect(await out('echo $A $B')).toBe('1 2\n')
  })

  sweep('a checkpoint that is cut short is refused', async () => {
    const { run, state } = await terminal({ profile: 'export FIRST=1' })
    const whole = readFileSync(`${state}/checkpoints/0`, 'utf8')
    writeFileSync(`${state}/checkpoints/0`, whole.slice(0, whole.indexOf('__SA_touched')))
    expect(await run('echo ran')).toMatchObject({ status: 126, stdout: '' })
  })

  test('output, input, arguments and status are untouched', async () => {
    const { run } = await terminal()
    const result = await run(
      'printf "$?$#"; cat; printf err >&2; export A=1; (exit 42)',
      {},
      { input: 'a\nb' },
    )
    expect(result).toMatchObject({ status: 42, stdout: '00a\nb', stderr: 'err' })
  })

  sweep("the host's options neither end a command nor add to its output", async () => {
    const { scripts, out } = await terminal({ profile: shell === 'bash' ? 'shopt -s nocasematch' : '' })
    const own = { bash: ['set -E'], zsh: ['setopt warncreateglobal warnnestedvar'], sh: [] }
    for (const [index, options] of ['set -eu', 'set -aCf', ...own[shell]].entries()) {
      const script = scripts.wrap(`false; export N=${index}; echo on`)
      expect(await ok(sh(`${options}\n${script}`)), options).toBe('on\n')
      expect(await out('echo $N'), options).toBe(`${index}\n`)
    }
  })

  sweep('a script on standard input may be long, and its command cannot eat it', async () => {
    const { scripts, out } = await terminal()
    const input = scripts.wrap(`cat; export A=1 # ${'x'.repeat(200_000)}`)
    expect(await ok(start(path, [], { input }))).toBe('')
    expect(await out('echo $A')).toBe('1\n')
  })

  sweep('a value too long for any exec is saved, and can be unset', async () => {
    const { out } = await terminal()
    for (let i = 1; i < 16; i++) await out(`export N=${i}`)
    await out('export BIG="$(printf %0140000d 0)" A=1')
    await out('export B=2')
    expect(await out('echo ${#BIG} $A $B; unset BIG')).toBe('140000 1 2\n')
    expect(await out('printenv A')).toBe('1\n')
  })

  test('the marker reports status and directory', async () => {
    const { run } = await terminal()
    const marker = '%s.[mark]'
    const { stdout } = await run('printf partial; cd /usr; exit 3', { marker })
    expect(parseOutput(stdout, marker)).toEqual({ output: 'partial', cwd: '/usr', exitCode: 3 })
  })

  test('exclude keeps variables off the disk, for wrap and DIR/run alike', async () => {
    const env = { API_KEY: 'hush-1', GH_TOKEN: 'hush-2' }
    const { run, out, dir } = await terminal({
      exclude: ['API_KEY', '*_TOKEN', 'P?N'],
      env,
      profile: 'export API_KEYS=kept',
    })
    const later = terminalScripts({ shell, dir, exclude: ['LATER'] })
    const told = (names) => ({
      status: 0,
      stderr: expect.stringMatching(`^shell-atomic: excluded.*: ${names}\n$`),
    })
    expect(await run('export API_KEY=hush-3 PIN=hush-4 A=1')).toMatchObject(told('API_KEY PIN'))
    expect(await start(`${dir}/run`, ['--', 'export NEW_TOKEN=hush-5 B=2'])).toMatchObject(told('NEW_TOKEN'))
    expect(await sh(later.wrap('export LATER=hush-6 C=3'))).toMatchObject(told('LATER'))
    expect(Object.values(contents(dir)).join()).not.toMatch(/hush/)
    const shown = await out('echo $A$B$C $API_KEYS $API_KEY ${PIN-unset}', {}, { env: { API_KEY: 'host' } })
    expect(shown).toBe('123 kept host unset\n')
  })

  test('DIR/run takes cwd, env and a marker, and code or words', async () => {
    const { dir, home } = await terminal()
    const run = (...args) => start(`${dir}/run`, args, { input: 'in' })
    await ok(run('--', 'export A=1'))
    const options = ['--cwd', '/usr', '--env', 'B=x=y', '--env', 'C=--', '--marker', '--']
    expect(await ok(run(...options, '--', 'echo $A $B $C $#; cat'))).toBe('1 x=y -- 0\nin--:0:/usr:--\n')
    expect(await ok(run('--', 'printf', '%s|', 'a b', '$A', ''))).toBe('a b|$A||')
    expect(await ok(start('./run', ['--', 'pwd'], { cwd: dir }))).toBe(`${home}\n`)
    for (const args of [[], ['--'], ['echo'], ['--cwd'], ['--what', '--', 'echo ran']]) {
      expect(await run(...args)).toMatchObject({
        status: 64,
        stdout: '',
        stderr: expect.stringMatching(/^usage/),
      })
    }
    for (const args of [
      ['--env', 'a-b=1'],
      ['--env', 'A'],
      ['--exclude', 'x) echo ran'],
      ['--cwd', ''],
    ]) {
      expect(await run(...args, '--', 'echo ran')).toMatchObject({ status: 126, stdout: '' })
    }
  })

  sweep("variables that our own code borrows are the command's as usual", async () => {
    const { out } = await terminal({ profile: 'export TMPDIR=/first' })
    await out('export TMPDIR=/no/such LC_ALL=POSIX REPLY=yes')
    expect(await out('echo $TMPDIR $LC_ALL $REPLY ${HISTIGNORE-unset}; unset TMPDIR')).toBe(
      '/no/such POSIX yes unset\n',
    )
    expect(await out('echo ${TMPDIR-unset}')).toBe('unset\n')
  })

  test('a value that looks like an export is only a value', async () => {
    const { out } = await terminal()
    const value = "x'\nexport PLAIN='1'\ndeclare -x PLAIN=\"1\"\necho ran\n"
    await out(`PLAIN=1; export A=${quote(value)}`)
    expect(await out('printf %s "${PLAIN-unset}$A"')).toBe(`unset${value}`)
  })

  sweep('inherited names that are no identifiers do no harm', async () => {
    const env = {
      'a-b': '1',
      '1x': '2',
      'x y': '3',
      'q);echo ran;(': '4',
      '$(echo ran >&2)': '5',
      'a\nb': '6',
      '0:a': '7',
      '0\\': '8',
      '0\t$(echo ran >&2)': '9',
    }
    const { out } = await terminal({ env })
    for (const [index, host] of [env, ...Object.keys(env).map((name) => ({ [name]: '1' }))].entries()) {
      expect(await out(`export Z=${index}`, {}, { env: host })).toBe('')
      expect(await out('echo $Z', {}, { env: host })).toBe(`${index}\n`)
    }
  })
})
