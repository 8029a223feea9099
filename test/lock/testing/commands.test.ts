import { mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { explore } from '@x/lock/testing'
import { afterEach, describe, expect, test, vi } from 'vitest'
import { failure } from '../../support/actor.js'
import { posix, testWith } from '../../support/needs.js'
import { scratch } from '../../support/scratch.js'
import {
  ADD,
  bash,
  differencesIn,
  directoryWith,
  env,
  programBugs,
  programFile,
  traced,
  twice,
  UNHURRIED,
} from './programs.js'

afterEach(() => void vi.unstubAllEnvs())

testWith(...bash)('a bash snapshot written in place is found, and is gone after its fix', async () => {
  const [{ what, ...before }, { what: _, ...after }] = [false, true].map(
    programBugs['a bash snapshot written in place'],
  )
  expect(await differencesIn(explore(before))).toMatchObject([{ what, actual: 'A is \n' }])
  expect(await explore({ ...after, ...UNHURRIED })).toMatchObject({ complete: true })
})

describe('with no compiler', () => {
  const save = (way) => {
    vi.stubEnv('CC', 'no-such-compiler')
    const files = directoryWith({ out: 'old', new: 'new' })
    return explore({ commands: [[process.execPath, programFile('save.cjs'), way]], files, kill: true })
  }

  test('a Node program that loses an update is found, and one that polls for a lock is blocked', async () => {
    vi.stubEnv('CC', 'no-such-compiler')
    const files = directoryWith({ 'env.json': '{}' })
    const invariant = ({ dir }) =>
      readFileSync(join(dir, 'env.json'), 'utf8').length === '{"A":"1","B":"1"}'.length
    const using = (store) => ({
      commands: ['A', 'B'].map((key) => env(store, 'set', key, '1')),
      files,
      invariant,
      ...UNHURRIED,
    })
    const { timeline } = await failure(explore(using('naive')))
    expect(timeline.filter((line) => /^\d: .*rename .* -> env\.json$/.test(line))).toHaveLength(2)
    expect(await explore(using('polling'))).toMatchObject({ complete: true })
  })

  test('writeFileSync counts as its steps', async () => {
    expect(await differencesIn(save('sync'))).toEqual([{ what: 'out', expected: 'old', actual: '' }])
    expect(await save('rename')).toMatchObject({ complete: true })
  })

  testWith(posix)('a program that cannot be seen is an error that says why', async () => {
    vi.stubEnv('CC', 'no-such-compiler')
    const { code, message } = await failure(twice(ADD))
    expect(code).toBe('ERACEUNSEEN')
    expect(message).toMatch(/changes n in a way that could not be seen.*need (Linux|a C compiler)/)
  })
})

traced(
  'each run has a copy of the files, whose path stays text, and each command its environment',
  async () => {
    const [files, temporary] = [directoryWith({ n: '0\n' }), join(scratch(), `a "$(b)' $& c`)]
    mkdirSync(temporary)
    symlinkSync(join(files, 'n'), join(files, 'link'))
    vi.stubEnv('TMPDIR', temporary)
    const commands = [
      `cat {dir}/n "{dir}/n" '{dir}/n' >/dev/null && printf %s "$WHO"`,
      { command: ['sh', '-c', 'echo 1 > "$0" && printf %s "$WHO"', '{dir}/link'], env: { WHO: 'in {dir}' } },
    ]
    const invariant = ({ dir, results }) => {
      expect(results.map(({ value }) => value)).toEqual(['all', `in ${dir}`])
      expect(readFileSync(join(dir, 'n'), 'utf8')).toBe('1\n')
    }
    await explore({ commands, files, env: { WHO: 'all' }, invariant })
    expect([readFileSync(join(files, 'n'), 'utf8'), readdirSync(temporary)]).toEqual(['0\n', []])
  },
)

for (const [commands, message] of [
  [[ADD, 'true'], 'Command 1 (true) was not seen to use any file'],
  [['cat n', 'cat n'], 'No command changed anything'],
  [[ADD, ['no-such-program']], 'no-such-program: No such file'],
] as const) {
  traced(`what proves nothing is no pass: ${message}`, async () => {
    await expect(explore({ commands, files: directoryWith({ n: '0\n' }) })).rejects.toThrow(message)
  })
}

test.each([
  [{ commands: [] }, 'an array of 1 to 5 commands'],
  [{ commands: ['a'] }, 'with only one command, must be true'],
  [{ commands: ['a', []] }, 'Command 1 must be an array of a program and its arguments, or a line'],
  [{ commands: ['a', { command: 'b', cwd: '.' }] }, 'Unknown option "cwd"'],
  [{ commands: ['a', 'b'], module: 'c.js' }, 'Unknown option "module"'],
  [{ commands: ['a', 'b'], files: 'no/such/place' }, 'a directory that exists; got "no/such/place"'],
  [{ commands: ['a', 'b'], files: tmpdir() }, 'must not hold the temporary directory'],
  [{ commands: ['a', 'b'], replay: '0 2x3' }, 'an order of commands 0 to 1'],
])('bad input is refused: %#', async (options, message) => {
  await expect(explore(options as never)).rejects.toThrow(message)
})
