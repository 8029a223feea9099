import { readdirSync } from 'node:fs'
import { fileURLToPath } from 'node:url'
import { expect } from 'vitest'
import { posix, program, testWith } from '../support/needs.js'
import { scratch } from '../support/scratch.js'
import { start } from './shells.js'

const example = (name) => fileURLToPath(new URL(`../../examples/agent-terminal/${name}`, import.meta.url))

async function run(program, name) {
  const dir = scratch()
  const result = await start(program, [example(name)], {
    env: { PATH: process.env.PATH, HOME: dir, TMPDIR: dir },
  })
  return {
    ...result,
    left: readdirSync(dir, { recursive: true }).filter((entry) => /(agent|shell-atomic)-/.test(entry)),
  }
}

testWith(posix, program('bash'))('the Node example keeps concurrent changes', async () => {
  const stdout = 'hello from staging with 4 jobs\nexit 3 in /usr\nkilled, and HALF is unset\n'
  expect(await run(process.execPath, 'terminal.js')).toMatchObject({ status: 0, stdout, left: [] })
})

testWith(
  posix,
  program('bash'),
  program('python3'),
)('the Python example drives DIR/run', async () => {
  const stdout = '8 of 8 exports kept\nonce in /usr\nunset, exit 3\nthe job outlived its command\n'
  expect(await run('python3', 'terminal.py')).toMatchObject({ status: 0, stdout, left: [] })
})
