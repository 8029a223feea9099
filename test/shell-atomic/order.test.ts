// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the strings are shell code
// Commands that overlap leave what one shell would, had it run them in the order of their start.
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { expect } from 'vitest'
import { program, testWith } from '../support/needs.js'
import { open } from './hosts.js'
import { contents, eachShell, isHeavy, ok, start } from './shells.js'

/** Rewrites a file of a terminal's code, for a control. */
function spoil(dir, name, text, replacement) {
  const file = `${dir}/.shell-atomic/code-3/${name}`
  rmSync(`${file}.zwc`, { force: true })
  writeFileSync(file, readFileSync(file, 'utf8').replace(text, replacement))
}

eachShell(({ test, sweep, path, shell, need }) => {
  const define = (word) =>
    `cd ~/${word}; export A=${word} A_TOKEN=${word} CONFIG_PATH=/${word} PATH=/${word}:$PATH ONLY_${word}=1
    B=${word}; alias a='echo ${word}'; umask ${word === 'first' ? '027' : '077'}; f() { echo ${word}; }`
  const show = `echo \${PWD##*/} $A $A_TOKEN $CONFIG_PATH $B $ONLY_first$ONLY_later \${PATH%%:/usr*}; a; umask | tr -d 0
    ${shell === 'sh' ? 'echo later' : 'f'}`
  const right = 'later later later /later later 11 /later:/first\nlater\n77\nlater'

  async function overlap(endFirst, prepare = (_dir) => {}) {
    const { hold, out, dir } = await open(path, 'mkdir ~/first ~/later')
    prepare(dir)
    const releases = [await hold(define('first')), await hold(define('later'))]
    await releases.splice(endFirst, 1)[0]()
    await out('export GONE=1')
    await out('unset GONE')
    await releases[0]()
    return out(show)
  }

  test('the later start wins, whichever ends first, across a checkpoint', async () => {
    expect(await overlap(0)).toBe(right)
    expect(await overlap(1)).toBe(right)
  })

  test('control: without the order of starts, the last to end wins', async () => {
    const shown = await overlap(1, (dir) => spoil(dir, 'rivals', '-le "$__SA_started"', '-ge 0'))
    expect(shown).toMatch(/^first first first \/first first/)
  })

  sweep('a later cd to where the terminal is counts, and a later round trip does not', async () => {
    const { out, hold } = await open(path)
    for (const [later, place] of [
      ['cd /usr', '/usr'],
      ['cd /etc; cd - >/dev/null', '/usr/share'],
    ]) {
      await out('cd /; cd /usr')
      const release = await hold('cd share')
      await out(later)
      await release()
      expect(await out('pwd'), later).toBe(place)
    }
  })

  test('calls of one moment start in their order, and DIR/run takes its place among them', async () => {
    const { out, hold, dir } = await open(path)
    await Promise.all([1, 2, 3, 4].map((number) => out(`export N=${number} N_KEY=${number}`)))
    expect(await out('echo $N $N_KEY')).toBe('4 4')
    const release = await hold('export A=host')
    const script = start(`${dir}/run`, ['--', 'export A=script B=script; echo held; read -r go'], {
      input: null,
    })
    await script.printed('held')
    await out('export B=host')
    script.child.stdin.end('\n')
    await ok(script)
    await release()
    expect(await out('echo $A $B')).toBe('script host')
  })

  if (shell === 'sh') return

  /** Two commands each enter a project from a third, which shares a value with one of them. */
  async function inProjects(how, prepare = (_dir) => {}) {
    const { hold, run, home, dir } = await open(
      path,
      `eval "$(direnv hook ${shell})"; export DIRENV_LOG_FORMAT=`,
    )
    prepare(dir)
    const out = async (command, options) => (await run(command, options)).stdout.trim()
    for (const [name, text] of Object.entries({ p: 'P=p SAME=1', a: 'A=a A_KEY=a', b: 'B=b SAME=1' })) {
      mkdirSync(`${home}/${name}`)
      writeFileSync(`${home}/${name}/.envrc`, `export ${text}; PATH_add bin`)
    }
    await out('for p in p a b; do direnv allow $p; done; unset p; cd p')
    await out(':')
    const enter = (name) =>
      how === 'cd'
        ? hold(`cd ~/${name}; export OWN_${name}=1`)
        : hold(`export OWN_${name}=1`, { cwd: `../${name}` })
    for (const release of [await enter('a'), await enter('b')].reverse()) await release()
    const show = 'echo "$P|$A$A_KEY|$B|$SAME|$OWN_a$OWN_b|$(echo $PATH | grep -o "/[pab]/bin")"'
    expect(Object.values(contents(dir)).join()).not.toMatch(/DIRENV_DIFF=/)
    return [await out(show, { cwd: `${home}/b` }), await out(show, { cwd: home })]
  }

  const withDirenv = testWith(need, program('direnv'))
  withDirenv("commands in two projects leave neither's variables elsewhere, and keep their own", async () => {
    for (const how of shell === 'zsh' || isHeavy ? ['cwd', 'cd'] : ['cwd'])
      expect(await inProjects(how), how).toEqual(['||b|1|11|/b/bin', '||||11|'])
  })

  withDirenv('control: merged name by name, they do', async () => {
    const [, outside] = await inProjects('cwd', (dir) =>
      spoil(dir, 'rivals', /$/, '__SA_drop_project() { false; }'),
    )
    expect(outside).toMatch(/^\|aa\|/)
  })
})
