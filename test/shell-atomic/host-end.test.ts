// However a host ends, what it started ends too, and what it stored goes.
import { cpSync, existsSync, readdirSync } from 'node:fs'
import { dirname } from 'node:path'
import { fileURLToPath } from 'node:url'
import { expect } from 'vitest'
import { until } from '../support/actor.js'
import { procfs, program, testWith } from '../support/needs.js'
import { homeWith, isAlive, open } from './hosts.js'
import { start } from './shells.js'

const test = testWith(procfs, program('bash'))

/** Runs a host's code, in which `ready` prints. Resolves to the host, and to the words that it printed first. */
async function host(code, rc = '') {
  const env = homeWith(rc)
  const text = `import { openTerminal } from '@x/shell-atomic/node'
    process.stdin.once('data', () => { throw new Error('mine') })
    const ready = (text) => console.log(text, process.eventNames().filter((name) => /^SIG/.test(name)).length, 'ready')
    ${code}`
  const cwd = fileURLToPath(new URL('../../packages/shell-atomic', import.meta.url))
  const running = start(process.execPath, ['--input-type=module', '-e', text], { env, cwd, input: null })
  let printed = ''
  running.child.stdout.on('data', (chunk) => (printed += chunk))
  await running.printed('ready')
  return { running, words: printed.trim().split(/\s+/), env }
}

const command = `sh -c 'setsid sleep 600 & echo $PPID $$ $!; wait'`

for (const ending of ['SIGKILL', 'SIGINT', 'a throw']) {
  test(`after ${ending}, commands and jobs end and the state goes, with no handler of ours`, async () => {
    const { running, words } = await host(`const terminal = await openTerminal({ shell: 'bash' })
      const job = (await terminal.run('sleep 600 & echo $!')).stdout
      await terminal.run(${JSON.stringify(command)}, { onOutput: (ids) => ready(terminal.dir + ' ' + job + ids) })`)
    const [dir, ...ids] = words.slice(0, -2)
    expect([existsSync(dir), ids.map(isAlive), words.at(-2)]).toEqual([true, [true, true, true, true], '0'])
    if (ending === 'a throw') running.child.stdin.write('\n')
    else running.kill(ending)
    await until(() => !ids.some(isAlive) && !existsSync(dir))
  })
}

test('control: a shell that is merely spawned outlives its host', async () => {
  const { running, words } = await host(`const { spawn } = await import('node:child_process')
    ready(spawn('bash', ['-c', 'sleep 600'], { detached: true, stdio: 'ignore' }).pid)`)
  running.kill()
  await running
  expect(isAlive(words[0])).toBe(true)
  process.kill(-words[0], 'SIGKILL')
})

test('a terminal that is never closed does not keep its host alive', async () => {
  const { running, words } = await host(
    `ready((await openTerminal({ shell: 'bash' })).dir); process.stdin.destroy()`,
  )
  expect((await running).status).toBe(0)
  await until(() => !existsSync(words[0]))
})

test("the next terminal removes what a dead host left, and leaves a live one's", async () => {
  const first = await open('bash')
  const gone = start('true', [])
  await gone
  cpSync(first.dir, first.dir.replace(`-${process.pid}-`, `-${gone.child.pid}-`), { recursive: true })
  const second = await open('bash', '', { host: { HOME: first.home } })
  const parent = dirname(first.dir)
  expect(
    readdirSync(parent)
      .map((name) => `${parent}/${name}`)
      .sort(),
  ).toEqual([first.dir, second.dir].sort())
})
