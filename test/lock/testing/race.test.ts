import { spawn, spawnSync } from 'node:child_process'
import { once } from 'node:events'
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { race } from '@x/lock/testing'
import { expect, onTestFinished, test } from 'vitest'
import { failure } from '../../support/actor.js'
import { posix, procfs, testWith } from '../../support/needs.js'
import { scratch } from '../../support/scratch.js'
import { fixture } from './bugs.js'

const module = fixture('racer')
const PATIENT = { timeout: 60_000 }

/** The states of the live processes in these process groups. */
function members(groups) {
  const { stdout } = spawnSync('sh', ['-c', 'cat /proc/[0-9]*/stat'], { encoding: 'utf8' })
  return [...stdout.matchAll(/\) ([^Z]) \d+ (\d+) /g)]
    .filter(([, , group]) => groups.includes(Number(group)))
    .map(([, state]) => state)
}

test('each process runs once in each trial, with the data and the environment', async () => {
  const data = { act: 'report', when: new Date(5), map: new Map([[1, 2n]]) }
  const hooks = []
  const { results, errors, killed } = await race<{ pid: number }>({
    module,
    processes: 3,
    trials: 2,
    data,
    env: { GREETING: 'hi' },
    before: (trial) => hooks.push(`before ${trial}`),
    after: (report, trial) => hooks.push(`after ${trial}: ${report.results.length}`),
  })
  const runs = [0, 1].flatMap((trial) => [0, 1, 2].map((index) => ({ index, trial })))
  expect(results).toMatchObject(runs.map((run) => ({ ...run, value: { ...run, data, env: 'hi' } })))
  expect(new Set(results.map(({ value }) => value.pid)).size).toBe(3)
  expect([errors, killed]).toEqual([[], []])
  expect(hooks).toEqual(['before 0', 'after 0: 3', 'before 1', 'after 1: 3'])
})

test('nobody starts until everyone has loaded the module', async () => {
  const { results } = await race<{ loadedAt: bigint; startedAt: bigint }>({
    module,
    data: { act: 'loadedAt' },
  })
  expect(results).toHaveLength(4)
  for (const a of results)
    for (const b of results) expect(a.value.startedAt).toBeGreaterThan(b.value.loadedAt)
})

test('a throw, an exit, an uncaught error and a result that cannot be sent are all reported', async () => {
  const { results, errors } = await race({ module, processes: 5, trials: 2, data: { act: 'fail' } })
  const expected = [
    { name: 'RangeError', message: 'no room', code: 'ENOSPC', path: '/a' },
    { code: 'ERACEEXIT', exitCode: 3 },
    { name: 'SyntaxError' },
    { message: expect.stringContaining('could not be cloned') },
  ]
  expect(errors.map(({ error }) => error)).toMatchObject([...expected, ...expected])
  expect(errors[0].error.stack).toContain('racer.js')
  expect(results.map(({ value }) => value)).toEqual(['fine', 'fine'])
})

test('a racer can be killed at a checkpoint, and is replaced', async () => {
  const victims = []
  const { results, killed } = await race({
    module,
    processes: 2,
    trials: 2,
    data: { act: 'steps' },
    async during([racer], trial) {
      await racer.reached('two')
      victims.push(racer.pid)
      if (trial === 0) await racer.kill()
    },
  })
  expect(killed).toEqual([{ index: 0, trial: 0 }])
  expect(results[1]).toEqual({ index: 0, trial: 1, value: victims[1] })
  expect(victims[1]).not.toBe(victims[0])
})

testWith(procfs)('a pause stops all that a racer started, and the end of the race ends it', async () => {
  const groups = []
  const { results } = await race({
    module,
    processes: 1,
    data: { act: 'breed' },
    async during([racer]) {
      await racer.reached('bred')
      groups.push(racer.pid)
      racer.pause()
      await expect.poll(() => members(groups), PATIENT).toEqual(['T', 'T'])
    },
  })
  expect(results).toHaveLength(1)
  await expect.poll(() => members(groups), PATIENT).toEqual([])
})

testWith(procfs)('nothing is left after a timeout, or after an error in a hook', async () => {
  const groups = []
  const note = (racers) => groups.push(...racers.map((racer) => racer.pid))
  const blocked = { module, processes: 2, data: { act: 'block' } }
  const late = await failure(race({ ...blocked, timeout: 1500, during: note }))
  expect(late.code).toBe('ERACETIMEOUT')
  const during = (racers) => note(racers) && Promise.reject(new Error('from the hook'))
  await expect(race({ ...blocked, during })).rejects.toThrow('from the hook')
  expect(groups.length).toBeGreaterThan(0)
  expect(members(groups)).toEqual([])
})

testWith(procfs)('nothing is left when the test itself is killed', async () => {
  const text = `import { race } from '@x/lock/testing'
    await race({ module: '${module}', processes: 2, data: { act: 'block' }, during(racers) {
      racers[0].pause()
      console.log(JSON.stringify(racers.map((racer) => racer.pid)))
      return new Promise(() => {})
    } })`
  const parent = spawn(process.execPath, ['--input-type=module', '-e', text])
  onTestFinished(() => void parent.kill('SIGKILL'))
  const groups = JSON.parse((await once(parent.stdout, 'data'))[0])
  expect(members(groups)).toHaveLength(2)
  parent.kill('SIGKILL')
  await expect.poll(() => members(groups), PATIENT).toEqual([])
})

testWith(posix)('commands race too, with their words as given', async () => {
  const log = join(scratch(), 'log')
  const { results, errors } = await race({
    command: ({ index }) => [
      'sh',
      '-c',
      'echo "$1" | tee -a "$0"; echo oops >&2; exit $2',
      log,
      '$(a) *',
      `${index}`,
    ],
    processes: 2,
  })
  expect(results).toEqual([{ index: 0, trial: 0, value: '$(a) *\n' }])
  expect(errors).toMatchObject([{ index: 1, error: { code: 'ERACEEXIT', exitCode: 1, stderr: 'oops\n' } }])
  expect(readFileSync(log, 'utf8')).toBe('$(a) *\n$(a) *\n')
  const missing = await race({ command: [join(scratch(), 'nothing')], processes: 1 })
  expect(missing.errors).toMatchObject([{ error: { code: 'ENOENT' } }])
})

test('a CommonJS module can race', async () => {
  const file = join(scratch(), 'racer.cjs')
  writeFileSync(file, 'module.exports = ({ index }) => index + 1')
  expect((await race({ module: file, processes: 1 })).results[0].value).toBe(1)
})

test('a checkpoint that is never reached is an error, not a hang', async () => {
  const during = ([racer]) => racer.reached('three')
  await expect(race({ module, processes: 1, data: { act: 'steps' }, during })).rejects.toThrow(
    'Racer 0 ended without reaching "three"',
  )
})

test.each([
  [undefined, 'Give either option "module" or option "command"'],
  [{ module, command: ['true'] }, 'Give either'],
  [{ command: 'echo hi' }, 'an array of a program and its arguments'],
  [{ command: () => [1], processes: 1 }, 'The result of option "command"'],
  [{ module, processes: 0 }, 'Option "processes" must be an integer from 1 to 1000; got 0'],
  [{ module, proceses: 2 }, 'Unknown option "proceses"'],
  [{ module, data: { fn() {} } }, 'could not be cloned'],
  [{ module: fixture('missing'), processes: 1 }, 'Cannot find module'],
  [
    { module: fixture('../../../fixtures/naive'), processes: 1 },
    'must have a function as its default export',
  ],
])('bad input is refused: %#', async (options, message) => {
  await expect(race(options as never)).rejects.toThrow(message)
})

test('a module that races itself as it loads is refused, and does not multiply', async () => {
  const { message } = await failure(race({ module: fixture('races-itself'), processes: 1 }))
  expect(message).toMatch(/races-itself\.js.*a file of its own/)
})
