import { spawnSync } from 'node:child_process'
import { delimiter, resolve } from 'node:path'
import { expect, test } from 'vitest'
import { program, testWith } from '../../support/needs.js'
import { directoryWith, tracing } from './programs.js'

const BIN = 'packages/lock/bin/x-race.js'
const xRace = (...args) => spawnSync(process.execPath, [BIN, ...args], { encoding: 'utf8' })
const SAVE = ["echo 'new' > f", 'read text < f; echo "got $text"']

testWith(...tracing)('a failure is a bug report, whose last line replays it', () => {
  const files = directoryWith({ f: 'old\n' })
  const { status, stdout } = xRace('--files', files, ...SAVE)
  const lines = stdout.trimEnd().split('\n')
  expect([status, ...lines.slice(0, -1)]).toEqual([
    1,
    'This order fails:',
    '  0: truncate f',
    '  1: open, read f',
    '  0: write f',
    'No serial run ends like this. The nearest is running 0, then 1:',
    '  <stdout of 1>',
    "    serial: 'got new\\n'",
    "    now:    'got \\n'",
    'To run it again:',
  ])
  const env = { ...process.env, PATH: resolve('node_modules/.bin') + delimiter + process.env.PATH }
  const again = spawnSync('sh', ['-c', `${lines.at(-1)} --json`], { encoding: 'utf8', env })
  expect(JSON.parse(again.stdout)).toMatchObject({
    ok: false,
    code: 'ERACEORDER',
    timeline: lines.slice(1, 4).map((line) => line.trim()),
    differences: [{ what: '<stdout of 1>', expected: 'got new\n', actual: 'got \n' }],
  })
})

testWith(...tracing, program('script', 'bsdutils'))(
  'a pass says how far it got, and a terminal sees progress',
  () => {
    const line = `"$NODE" ${BIN} --env F=a=b --invariant 'test -s a=b' 'echo 1 >> $F' 'echo 2 >> $F'`
    const env = { ...process.env, NODE: process.execPath }
    const { status, stdout } = spawnSync('script', ['-qec', line, '/dev/null'], { encoding: 'utf8', env })
    expect(status).toBe(0)
    expect(stdout).toMatch(/1 orders passed\r.*\d orders passed\. Every order that matters was tried\./s)
  },
)

test.each([
  [['only-one'], 64, 'Give two commands or more'],
  [['--max-orders', '1e', 'a', 'b'], 64, '--max-orders must be an integer above 0; got "1e"'],
  [['no-such-program', 'no-such-program'], 69, 'fails in every serial run'],
])('%j is refused', (args, status, message) => {
  expect(xRace(...args)).toMatchObject({ status, stdout: '', stderr: expect.stringContaining(message) })
})
