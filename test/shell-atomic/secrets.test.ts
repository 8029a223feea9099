// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the strings are shell code
// What belongs to the host, and what is secret, stays off the disk and still reaches each command.
import { expect } from 'vitest'
import { procfs, testWith } from '../support/needs.js'
import { scratch } from '../support/scratch.js'
import { open } from './hosts.js'
import { baseEnv, contents, eachShell } from './shells.js'

const onDisk = (dir) => Object.values(contents(dir)).join()

eachShell(({ test, path, shell, name, need, terminal }) => {
  testWith(need, procfs)("the scripts store nothing of the host's, and follow a later host", async () => {
    const env = { A: "hush'\n\x01é", PATH: '/hush/bin:/usr/bin:/bin', 'BASH_FUNC_f%%': '() { echo hush; }' }
    const profile = 'PATH=/rc:$PATH; readonly A'
    const { out, dir, checkpoint } = await terminal({ env, profile, definitions: true })
    await out('PATH=/first:$PATH:/last', {}, { env })
    const later = { env: { A: 'new', TMPDIR: '/var/tmp', PATH: '/new:/usr/bin:/bin' } }
    for (const step of [() => {}, checkpoint]) {
      await step()
      expect(onDisk(dir)).not.toContain('hush')
      expect(await out('echo $A $TMPDIR $PATH', {}, later)).toBe(
        'new /var/tmp /first:/rc:/new:/usr/bin:/bin:/last\n',
      )
    }
  })

  test('a variable that is unset leaves the disk at once', async () => {
    const { out, dir } = await terminal({ profile: 'export A=hush', definitions: true })
    await out('unset A')
    expect(onDisk(dir)).not.toContain('hush')
    await out('B=hush')
    await out('unset B')
    expect(onDisk(dir)).not.toContain('hush')
  })

  test('secrets carry on like any variable, in memory', async () => {
    const rc = 'export RC_TOKEN=hush-rc; PLAIN_KEY=hush-plain'
    const { out, dir, run } = await open(path, rc, { env: { DATABASE_URL: 'hush-production' } })
    const show = () => out('echo $RC_TOKEN $PLAIN_KEY ${DATABASE_URL-unset}; printenv PLAIN_KEY')
    expect(await show()).toBe('hush-rc hush-plain hush-production')
    await out('export DATABASE_URL=hush-test; PLAIN_KEY=hush-2; export GONE=1')
    await out('unset GONE')
    expect(await show()).toBe('hush-rc hush-2 hush-test')
    expect(onDisk(dir)).not.toContain('hush')
    await out('unset DATABASE_URL RC_TOKEN; export PLAIN_KEY')
    expect(await show()).toBe('hush-2 unset\nhush-2')
    await out(`export A_TOKEN="$(printf 'a\\n\\377\\047$x\\\\')"`)
    expect((await run('printf %s "$A_TOKEN"', { encoding: null })).stdout.toString('latin1')).toBe(
      "a\n\xff'$x\\",
    )
  })

  test("a reopened terminal has the new host's variables, and the rc's secrets", async () => {
    const dir = `${scratch()}/t`
    const rc = 'export RC_TOKEN=hush EDITOR=vi PAGER=less'
    const first = await open(path, rc, { dir, host: { SOCK: '/old', DROP: 'x' } })
    await first.out('export KEPT=1 MODE=old')
    await first.close()
    const { out } = await open(path, rc, {
      dir,
      host: { SOCK: '/new' },
      env: { EDITOR: 'true', MODE: 'new' },
    })
    expect(await out('echo $SOCK ${DROP-unset} $KEPT $RC_TOKEN $EDITOR $PAGER $MODE')).toBe(
      '/new unset 1 hush true less new',
    )
  })

  test('what the host names beats the rc, and a command beats both', async () => {
    const rc = 'export EDITOR=vi PAGER=less MY_KEY=rc CONFIG_PATH=/rc PYTHONPATH=/rc; unset CI'
    const env = { EDITOR: 'é', PAGER: undefined, MY_KEY: 'k', CONFIG_PATH: '/h', PYTHONPATH: '/h', CI: '1' }
    const { out } = await open(path, rc, { env })
    const show = () => out('echo $EDITOR ${PAGER-unset} $MY_KEY $CONFIG_PATH $PYTHONPATH ${CI-unset}')
    expect(await show()).toBe('é unset k /h /rc:/h 1')
    await out('export EDITOR=ed PAGER=cat PYTHONPATH=/mine; unset CI')
    expect(await show()).toBe('ed cat k /h /mine unset')
  })

  if (shell === 'sh' && name !== 'dash') return
  test("an rc that makes PATH anew neither drops nor hides the host's venv", async () => {
    const host = { PATH: `/venv/bin:${baseEnv.PATH}` }
    const { out } = await open(path, 'PATH=/rc/bin:/usr/local/sbin:/usr/bin:/venv/bin:/bin:/rc/last', {
      host,
    })
    expect(await out('echo $PATH')).toBe(`/rc/bin:${host.PATH}:/usr/local/sbin:/rc/last`)
  })
})
