import {
  chmodSync,
  chownSync,
  existsSync,
  mkdirSync,
  readdirSync,
  renameSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs'
import { terminalScripts } from '@x/shell-atomic'
import { expect } from 'vitest'
import { root, testWith } from '../support/needs.js'
import { scratch } from '../support/scratch.js'
import { contents, eachShell, ok, start } from './shells.js'

const mode = (path) => statSync(path).mode & 0o777
const refusal = (text) => ({ status: 126, stdout: '', stderr: expect.stringContaining(text) })

eachShell(({ test, sweep, terminal, sh, shell, need }) => {
  async function expectAllRefused(dir, text) {
    const scripts = terminalScripts({ shell, dir })
    for (const script of [scripts.init(), scripts.wrap('echo ran'), scripts.dispose()]) {
      expect(await sh(script)).toMatchObject(refusal(text))
    }
  }

  test('files are 0600 in 0700 directories, whatever the umask', async () => {
    const { dir, out, checkpoint } = await terminal({ profile: 'umask 0' })
    await checkpoint()
    await out('export N=1')
    for (const entry of ['.', ...readdirSync(dir, { recursive: true })]) {
      const isPlain = statSync(`${dir}/${entry}`).isFile() && !entry.endsWith('run')
      expect(mode(`${dir}/${entry}`), entry).toBe(isPlain ? 0o600 : 0o700)
    }
  })

  test('a second init keeps the state', async () => {
    const { scripts, out } = await terminal()
    await out('export A=1')
    await ok(sh(scripts.init(), { env: { A: '2' } }))
    expect(await out('echo $A')).toBe('1\n')
  })

  sweep(
    'an empty directory is made private; an open one with entries, or a foreign run, is refused',
    async () => {
      const dir = scratch()
      const init = terminalScripts({ shell, dir }).init()
      chmodSync(dir, 0o755)
      writeFileSync(`${dir}/run`, 'mine')
      expect(await sh(init)).toMatchObject(refusal('open to other users'))
      expect(mode(dir)).toBe(0o755)
      chmodSync(dir, 0o700)
      expect(await sh(init)).toMatchObject(refusal('run is not ours'))
      await ok(sh(terminalScripts({ shell, dir }).dispose()))
      expect(contents(dir)).toEqual({ run: 'mine' })

      mkdirSync(`${dir}/empty`, 0o755)
      await terminal({ dir: `${dir}/empty` })
      expect(mode(`${dir}/empty`)).toBe(0o700)
    },
  )

  sweep('a symlink, however it is spelt, or a file is refused', async () => {
    const { dir, home } = await terminal()
    const before = contents(dir)
    symlinkSync(dir, `${home}/link`)
    for (const end of ['', '/', '/./']) await expectAllRefused(`${home}/link${end}`, 'is a symlink')
    await expectAllRefused(`${dir}/run`, 'is not a directory')
    mkdirSync(`${home}/other`, 0o700)
    symlinkSync(`${dir}/.shell-atomic`, `${home}/other/.shell-atomic`)
    await expectAllRefused(`${home}/other`, 'is a symlink')
    expect(contents(dir)).toEqual(before)
  })

  testWith(need, root)("someone else's directory is refused", async () => {
    const { dir } = await terminal()
    const before = contents(dir)
    chownSync(dir, 12345, 12345)
    await expectAllRefused(dir, 'belongs to another user')
    expect(contents(dir)).toEqual(before)
  })

  test("another shell's terminal or script is refused", async () => {
    const { dir, state } = await terminal()
    const other = shell === 'zsh' ? 'bash' : 'zsh'
    expect(await sh(terminalScripts({ shell: other, dir }).wrap('echo ran'))).toMatchObject(
      refusal(`is for ${other}`),
    )
    renameSync(`${state}/runtime-1.${shell}`, `${state}/runtime-1.${other}`)
    const scripts = terminalScripts({ shell, dir })
    expect(await sh(scripts.wrap('echo ran'))).toMatchObject(refusal(`is not for ${shell}`))
    expect(await sh(scripts.init())).toMatchObject(refusal(`is not for ${shell}`))
  })

  sweep('dispose removes only what is ours, and may be repeated', async () => {
    const { dir, scripts, out } = await terminal()
    await out('export A=1')
    writeFileSync(`${dir}/notes`, 'mine')
    await ok(sh(scripts.dispose() + scripts.dispose()))
    expect(readdirSync(dir)).toEqual(['notes'])

    const alone = await terminal()
    await ok(sh(alone.scripts.dispose() + alone.scripts.dispose()))
    expect(existsSync(alone.dir)).toBe(false)
  })

  test('a relative directory, and the default executable, work', async () => {
    const cwd = scratch()
    const scripts = terminalScripts({ shell, dir: '-a/b' })
    await ok(sh(scripts.init() + scripts.wrap('export A=1; cd /'), { cwd }))
    expect(await ok(start(`${cwd}/-a/b/run`, ['--', 'echo $A $PWD']))).toBe('1 /\n')
  })

  sweep('a failed init leaves no terminal', async () => {
    const dir = scratch()
    const missing = terminalScripts({ shell, dir, executable: '/no/such/shell' })
    expect(await sh(missing.init())).toMatchObject(refusal('/no/such/shell'))
    const cutShort = `trap '' XFSZ; ulimit -f 1\n${terminalScripts({ shell, dir }).init()}`
    expect(await sh(cutShort)).toMatchObject(refusal('cannot write a terminal'))
    expect(readdirSync(dir)).toEqual([])
  })
})
