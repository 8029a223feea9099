// A regression test must fail every time on the bug, and pass every time on the fix. REPEATS=20 shows it at length.
import { execFileSync } from 'node:child_process'
import { join, resolve } from 'node:path'
import { explore } from '@x/lock/testing'
import { afterEach, expect, test, vi } from 'vitest'
import { failure } from '../../support/actor.js'
import { posix, program, testWith } from '../../support/needs.js'
import { scratch } from '../../support/scratch.js'
import { bash, directoryWith, env, programBugs, programFile, tracing, twice, UNHURRIED } from './programs.js'

const REPEATS = Number(process.env.REPEATS ?? 1)
/** The long run has the default budget. Each of these bugs shows within the first few orders. */
const maxOrders = process.env.REPEATS ? undefined : 10

afterEach(() => void vi.unstubAllEnvs())

/** Two at a time, which loads the machine. */
async function tally({ what, ...options }) {
  const red = ({ cause, message }) => (cause?.differences?.[0].what.match(what) ? 'red' : message)
  const outcomes = []
  const lane = async () => {
    while (outcomes.length < REPEATS)
      await outcomes[outcomes.push(explore({ ...options, maxOrders } as never).then(() => 'green', red)) - 1]
  }
  await Promise.all([lane(), lane()])
  return Promise.all(outcomes)
}

for (const [name, bug] of Object.entries(programBugs)) {
  testWith(...bash)(
    `${name}: always red before the fix, and green after`,
    { timeout: 600_000 * REPEATS },
    async () => {
      expect(await tally(bug(false))).toEqual(Array(REPEATS).fill('red'))
      expect(await tally(bug(true))).toEqual(Array(REPEATS).fill('green'))
    },
  )
}

test('the example passes under Vitest', () => {
  const vitest = [resolve('node_modules/vitest/vitest.mjs'), 'run', '--root', 'examples/regression-test']
  expect(execFileSync(process.execPath, vitest, { encoding: 'utf8' })).toContain('1 passed')
})

const setBoth = (store, more = {}) =>
  explore({
    commands: ['A', 'B'].map((key) => env(store, 'set', key, '1')),
    files: directoryWith({ 'env.json': '{}' }),
    // lowdb keeps its data in memory under a test runner.
    env: { NODE_ENV: 'production' },
    ...more,
  })

test.each(['conf', 'lowdb'])('%s, as published, loses an update', async (store) => {
  const { cause } = await failure(setBoth(store))
  expect(cause.differences[0].what).toBe('env.json')
  expect(Object.keys(JSON.parse(cause.differences[0].actual))).toHaveLength(1)
})

test('with no compiler, lowdb still does, and neither mutate nor proper-lockfile does', async () => {
  vi.stubEnv('CC', 'no-such-compiler')
  expect(await failure(setBoth('lowdb'))).toMatchObject({ code: 'ERACEORDER' })
  expect(await setBoth('mutate', { kill: true, maxOrders: 12 })).toMatchObject({ orders: 12 })
  expect(await setBoth('proper-lockfile', { maxOrders: 12 })).toMatchObject({ orders: 12 })
})

test.each(['callback', 'promise', 'stream', 'copy', 'child', 'thread'])(
  'with no compiler, a write in place is found: %s',
  async (way) => {
    vi.stubEnv('CC', 'no-such-compiler')
    const commands = [[process.execPath, programFile('save.cjs'), way]]
    const { cause } = await failure(
      explore({ commands, files: directoryWith({ out: 'old', new: 'new' }), kill: true }),
    )
    expect(cause.differences).toEqual([{ what: 'out', expected: 'old', actual: '' }])
  },
)

testWith(posix)("with no compiler, a shell's reading on behalf of Node is not passed over", async () => {
  vi.stubEnv('CC', 'no-such-compiler')
  const command = `cat n; "$NODE" -e 'fs.writeFileSync("out", "")'`
  const options = {
    commands: [command, command],
    files: directoryWith({ n: '0' }),
    env: { NODE: process.execPath },
  }
  await expect(explore(options)).rejects.toThrow('uses n in a way that could not be seen')
})

testWith(...tracing, program('python3'))('Python loses an update, but not under flock or lockf', async () => {
  // Not a version manager's script, which is slow to start.
  const python = execFileSync('python3', ['-c', 'import sys; print(sys.executable)'], {
    encoding: 'utf8',
  }).trim()
  const counting = (lock) => twice([python, '-S', programFile('count.py'), lock])
  expect((await failure(counting('none'))).cause.differences).toEqual([
    { what: 'n', expected: '2\n', actual: '1\n' },
  ])
  for (const lock of ['flock', 'lockf']) expect(await counting(lock)).toMatchObject({ complete: true })
})

testWith(...tracing)('a static program is seen, and one that writes through a map is an error', async () => {
  const build = (body) => {
    const path = join(scratch(), 'program')
    const headers = ['fcntl', 'sys/mman', 'unistd'].map((name) => `#include <${name}.h>\n`).join('')
    const input = `${headers}int main() { int fd = open("n", O_RDWR); char n; ${body}; }`
    execFileSync('cc', ['-static', '-x', 'c', '-o', path, '-'], { input })
    return [path]
  }
  const plain = await failure(twice(build('read(fd, &n, 1); n++; pwrite(fd, &n, 1, 0)')))
  expect(plain.cause.differences).toEqual([{ what: 'n', expected: '2\n', actual: '1\n' }])
  const mapping = build('++*(char *)mmap(0, 1, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)')
  expect(await failure(twice(mapping))).toMatchObject({ code: 'ERACEUNSEEN' })
})

testWith(...tracing)(
  'a program that says how long it took is not failed for having been held up',
  async () => {
    // It is slow only when it sees the other, which is as when a second ends while it is held.
    const timed = 'start=$(date +%s); [ -e busy ] && sleep 1; echo "took $(($(date +%s) - start)) s"'
    const report = await explore({ commands: [': > busy; rm busy', timed], ...UNHURRIED })
    expect(report).toMatchObject({ complete: true, varying: ['<stdout of 1>'] })
  },
)
