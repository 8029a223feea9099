// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the strings are shell code
// start, and the options for a command's streams and state.
import { existsSync, readdirSync } from 'node:fs'
import { expect, onTestFinished } from 'vitest'
import { procfs, testWith } from '../support/needs.js'
import { helped, open } from './hosts.js'
import { contents, eachShell } from './shells.js'

eachShell(({ test, path, shell, need }) => {
  test('start gives the pid, the input, the result, and ways to end the command', async () => {
    const { start, out } = await open(path)
    const talk = start('read -r A; cat; echo $$')
    talk.stdin.write('one\n')
    talk.stdin.end('two\n')
    expect(await talk.done).toMatchObject({ stdout: `two\n${talk.pid}\n`, exitCode: 0 })
    talk.kill()

    const ending = (command, signal) => {
      const { kill, done } = start(command, { onOutput: () => kill(signal) })
      return done
    }
    const server = "sh -c 'echo ready; exec sleep 600'"
    expect(await ending(`A=2; ${server}`)).toMatchObject({
      exitCode: null,
      signal: 'SIGTERM',
      timedOut: false,
    })
    expect(await ending(`trap 'exit 5' USR1; ${server}`, 'SIGUSR1')).toMatchObject({ exitCode: 5 })
    expect(await out('echo $A')).toBe('one')
    expect(() => talk.kill('SIGNONE')).toThrow(/"signal".*SIGNONE/)
  })

  test('input and output may be any bytes, and both streams may be one', async () => {
    const { run, out } = await open(path)
    const input = Buffer.from(Array.from({ length: 300_000 }, (_, index) => index % 256))
    const chunks = []
    const { stdout } = await run('cat', { input, encoding: null, onOutput: (chunk) => chunks.push(chunk) })
    expect([stdout.equals(input), Buffer.concat(chunks).equals(input)]).toEqual([true, true])
    expect(await out('echo unread', { input })).toBe('unread')
    if (shell !== 'sh') expect(await out('cat /dev/stdin; wait', { input: 'é' })).toBe('é')
    expect(await out('for i in 1 2 3; do echo o$i; echo e$i >&2; done', { merge: true })).toBe(
      'o1\ne1\no2\ne2\no3\ne3',
    )
  })

  test('with save: false a command leaves no trace', async () => {
    const { run, out, dir } = await open(path)
    const before = contents(dir)
    expect(await run('A=1; export A_KEY=1; cd /usr; false', { save: false })).toMatchObject({ cwd: '/usr' })
    expect(contents(dir)).toEqual(before)
    expect(await out('echo $? "[$A$A_KEY]"; [ . -ef ~ ]; echo $?')).toBe('0 []\n0')
  })

  test('a fork starts from the same state, and shares nothing', async () => {
    const parent = await open(path, 'export RC_KEY=rc EDITOR=vi; alias a="echo a"', { env: { EDITOR: 'ed' } })
    await parent.out('export GONE=1')
    await parent.out('unset GONE')
    await parent.out('A=1; export A_KEY=1; cd /usr')
    const child = helped(await parent.fork())
    await Promise.all([parent.out('A=p; A_KEY=p'), child.out('A=$A$A_KEY; cd share')])
    const show = 'a $A $A_KEY $RC_KEY $EDITOR $PWD'
    expect(await parent.out(show)).toBe('a p p rc ed /usr')
    await parent.close()
    expect(await child.out(show)).toBe('a 11 1 rc ed /usr/share')
    await child.close()
    expect(existsSync(child.dir)).toBe(false)
    await expect(child.fork()).rejects.toMatchObject({ code: 'ECLOSED' })
  })

  test("a command's own descriptors do not meet ours", async () => {
    const { out } = await open(path)
    await out('exec 3>log 4>&3 7>&3 9>&3; export A_KEY=hush; f() { exit; }; f')
    expect(await out('cat log; echo $A_KEY')).toBe('hush')
  })

  testWith(need, procfs)('on macOS output comes by sockets, whole, and no descriptor is left', async () => {
    const { platform } = process
    onTestFinished(() => void Object.defineProperty(process, 'platform', { value: platform }))
    Object.defineProperty(process, 'platform', { value: 'darwin' })
    const before = readdirSync('/proc/self/fd').length
    const { out, close } = await open(path)
    expect(await out('readlink /proc/$$/fd/1 /proc/$$/fd/2 | cut -c1-6')).toBe('socket\nsocket')
    expect(await out('sleep 600 & printf %0900000d 0')).toHaveLength(900_000)
    await close()
    await expect.poll(() => readdirSync('/proc/self/fd').length).toBeLessThanOrEqual(before)
  })
})
