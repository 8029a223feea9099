// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the strings are shell code
import { existsSync } from 'node:fs'
import { expect } from 'vitest'
import { grantable, posix, program, succeeds, testWith } from '../support/needs.js'
import { helped, open } from './hosts.js'
import { contents, eachShell } from './shells.js'

const flags = '--ro-bind / / --dev /dev --unshare-pid --unshare-net --new-session'.split(' ')
const works = succeeds('bwrap', ...flags, '--proc', '/proc', 'true')
const needs = [program('bwrap', 'bubblewrap'), grantable('namespaces', works, 'allow user namespaces')]

/** Nothing can be written but the terminal's state. */
const sandbox =
  (...more) =>
  (argv, { dir }) => ['bwrap', ...flags, '--bind', dir, dir, ...more, ...argv]

eachShell(({ path, need }) => {
  const test = testWith(need, ...needs)

  test('the rc, commands and forks run in the sandbox, and state carries on', async () => {
    const launch = sandbox('--proc', '/proc')
    const { out, run, start, fork, home } = await open(path, 'touch ~/rc; alias a="echo a"', { launch })
    expect((await run('touch ~/made')).stderr).toMatch(/Read-only/)
    await out('A=1; export A_KEY=2; cd /usr')
    expect(await helped(await fork()).out('B=3; a $A $A_KEY $PWD; touch ~/fork 2>&-')).toBe('a 1 2 /usr')
    expect(['rc', 'made', 'fork'].filter((name) => existsSync(`${home}/${name}`))).toEqual([])
    const { kill, done } = start("sh -c 'echo ready; exec sleep 600'", { onOutput: () => kill() })
    expect(await done).toMatchObject({ exitCode: null, signal: 'SIGTERM' })
  })

  test("with no /proc, as on macOS, the host's variables are still told from the rc's", async () => {
    const options = { launch: sandbox('--tmpfs', '/proc'), host: { A: 'hush', B: 'hush' } }
    const { out, dir } = await open(path, 'export B=rc', options)
    expect(await out('echo $A $B')).toBe('hush rc')
    expect(Object.values(contents(dir)).join()).not.toContain('hush')
  })
})

testWith(posix, program('bash'))('a launch that cannot work is named', async () => {
  for (const [launch, code, message] of [
    [() => 'bash', 'ERR_INVALID_ARG_VALUE', /"launch"/],
    [(argv) => ['no-such-wrapper', ...argv], 'ENOENT', /no-such-wrapper/],
    [() => ['sh', '-c', 'echo refused >&2; exit 1'], 'ESHELLEXIT', /launch.*refused/],
  ])
    await expect(open('bash', '', { launch })).rejects.toMatchObject({
      code,
      message: expect.stringMatching(message),
    })
  const { run } = await open('bash', '', { launch: (argv) => ['sh', '-c', 'exec "$@" 3<&-', 'sh', ...argv] })
  expect(await run('echo ran')).toMatchObject({
    exitCode: 126,
    stderr: expect.stringMatching(/descriptor 3/),
  })
})
