import {
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from 'node:fs'
import { atomicWriteScript } from '@x/shell-atomic'
import fc from 'fast-check'
import { expect } from 'vitest'
import { scratch } from '../support/scratch.js'
import { eachShell, ok } from './shells.js'

const read = (path) => readFileSync(path, 'utf8')

function goodFile() {
  const dir = scratch()
  writeFileSync(`${dir}/file`, 'good')
  return { dir, path: `${dir}/file` }
}

eachShell(({ test, sweep, sh, shell, name }) => {
  const write = (path, from) => atomicWriteScript({ shell, path, from })

  /** Writer A stops half way; B, a subshell of the same shell, writes all of a longer text; then A goes on. */
  async function interleave(writer) {
    const { dir, path } = goodFile()
    const slow = writer(path, `printf AAAA; echo >${dir}/half; read -r go <${dir}/go; printf aaaa`)
    const quick = writer(path, 'printf BBBBBBBBBBBB')
    const script = `mkfifo half go\n{ ${slow}\n} &\nread -r go <half\ncat file\n{ ${quick}\n} &\nwait $!\necho >go\nwait`
    return { during: (await sh(script, { cwd: dir })).stdout, after: read(path) }
  }
  const inPlace = (path, from) => `{ ${from}; } >${path}`
  const viaTemp = (suffix) => (path, from) => `t=${path}.${suffix}; { ${from}; } >$t && mv $t ${path}`

  test('writers that are & subshells do not tear the file', async () => {
    expect(await interleave(write)).toEqual({ during: 'good', after: 'AAAAaaaa' })
  })

  test('control: writing in place tears', async () => {
    const result = await interleave(inPlace)
    expect(result).toEqual({ during: 'AAAA', after: 'BBBBaaaaBBBB' })
  })

  test('control: a temp file named by $$ tears', async () => {
    expect((await interleave(viaTemp('$$'))).after).toBe('BBBBaaaaBBBB')
  })

  if (name !== 'bash') {
    test('control: a temp file named by $BASHPID tears in a shell that has none', async () => {
      expect((await interleave(viaTemp('$BASHPID'))).after).toBe('BBBBaaaaBBBB')
    })
  }

  /** Four processes write at once, and every other write is killed. Returns how often the file was not whole. */
  async function tornByKills(script) {
    const { path } = goodFile()
    const delays = fc.sample(fc.nat(30), { seed: 11, numRuns: 40 })
    let torn = 0
    const writer = async (id) => {
      for (const [round, delay] of delays.splice(0, 10).entries()) {
        const running = sh(script(path, `for i in 1 2 3 4; do printf %020000d 0 | tr 0 ${id}; done`))
        const timer = round % 2 ? setTimeout(() => running.kill(), delay) : undefined
        const { status, signal } = await running
        clearTimeout(timer)
        expect(signal ?? status).toBeOneOf(['SIGKILL', 0])
        const text = read(path)
        if (text !== text[0]?.repeat(80_000)) torn++
      }
    }
    await Promise.all([1, 2, 3, 4].map(writer))
    return torn
  }

  sweep('separate processes, some killed at random, leave only whole files', async () => {
    expect(await tornByKills(write)).toBe(0)
  })

  sweep('control: separate processes that write in place do not', async () => {
    expect(await tornByKills(inPlace)).toBeGreaterThan(0)
  })

  test("a producer's failure is the status, and the good file stays", async () => {
    const { dir, path } = goodFile()
    for (const [from, status] of [
      ['echo half; exit 3', 3],
      ['set -e; false; echo on', 1],
      ['no-such-program', 127],
    ]) {
      expect((await sh(write(path, from))).status, from).toBe(status)
    }
    expect((await sh(write(path, 'echo "unclosed'))).status).not.toBe(0)
    expect(read(path)).toBe('good')
    expect(readdirSync(dir)).toEqual(['file'])
  })

  test('a write that is cut short fails, though the producer succeeds', async () => {
    const { dir, path } = goodFile()
    const result = await sh(`trap '' XFSZ; ulimit -f 1\n${write(path, 'printf %05000d 0; true')}`)
    expect(result).toMatchObject({ status: 126, stderr: expect.stringContaining(`cannot write ${path}`) })
    expect(read(path)).toBe('good')
    expect(readdirSync(dir)).toEqual(['file'])
  })

  test('the temp file is private from its creation, as are new parents', async () => {
    const dir = scratch()
    await ok(sh(`umask 0\n${write(`${dir}/a/b/file`, `ls -l ${dir}/a/b/.shell-atomic-tmp.*; umask`)}`))
    expect(read(`${dir}/a/b/file`)).toMatch(/^-rw-------.*\n0+\n$/)
    expect(statSync(`${dir}/a`).mode & 0o777).toBe(0o700)
  })

  test("an orphan is cleared once it is old; a live writer's file and a stranger's are not", async () => {
    const { dir, path } = goodFile()
    const victim = sh(`exec 3>&1\n${write(path, 'echo half; echo ready >&3; read -r go')}`, { input: null })
    await victim.printed('ready')
    victim.kill()
    await victim
    await ok(sh(write(path, 'echo next')))
    writeFileSync(`${dir}/file.tmp`, '')
    expect(readdirSync(dir)).toHaveLength(3)
    for (const entry of readdirSync(dir)) utimesSync(`${dir}/${entry}`, 1000, 1000)
    await ok(sh(`set -f\n${write(path, 'echo next')}`))
    expect(readdirSync(dir).sort()).toEqual(['file', 'file.tmp'])
  })

  test("the caller's state neither reaches the script nor is changed by it", async () => {
    const { path } = goodFile()
    const state = `mv() { echo no; }; cat() { echo no; }; mktemp() { echo no; }; printf() { echo no; }
      ${shell === 'bash' ? 'shopt -s expand_aliases failglob' : ''}
      alias mv=false cat=false set=false exit=false; readonly tmp=1 PATH=/nowhere; IFS=/e0
      trap 'echo bye' EXIT; umask 777; \\set -euCa -- one`
    const output = await ok(
      sh(`${state}\n${write(path, 'read -r line; echo "$line $# $PATH"')}echo "$1"`, { input: 'in\n' }),
    )
    expect(output).toBe('one\nbye\n')
    expect(statSync(path).mode & 0o777).toBe(0o600)
    expect(read(path)).toBe('in 0 /nowhere\n')
  })

  test('a symlink is written through, and a name may be 255 bytes long', async () => {
    const dir = scratch()
    const long = 'n'.repeat(255)
    mkdirSync(`${dir}/real`)
    symlinkSync(`real/${long}`, `${dir}/relative`)
    symlinkSync(`${dir}/relative`, `${dir}/-link`)
    await ok(sh(write('-link', 'echo new'), { cwd: dir }))
    expect(read(`${dir}/real/${long}`)).toBe('new\n')
    expect(lstatSync(`${dir}/-link`).isSymbolicLink()).toBe(true)
  })

  test('a directory, a loop of links or a path below a file is refused', async () => {
    const { dir, path } = goodFile()
    symlinkSync('loop', `${dir}/loop`)
    for (const target of [dir, `${dir}/loop`, `${path}/below`]) {
      const result = await sh(write(target, 'echo new'))
      expect(result, target).toMatchObject({ status: 126, stderr: expect.stringContaining('shell-atomic: ') })
    }
    expect(readdirSync(dir).sort()).toEqual(['file', 'loop'])
  })
})
