import { spawnSync } from 'node:child_process'
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect } from 'vitest'
import { Ledger } from '../../benchmarks/src/storm/ledger.js'
import { posix, testWith } from '../support/needs.js'
import { scratch } from '../support/scratch.js'

const check = testWith(posix)
const run = (program, ...args) =>
  spawnSync(process.execPath, [`benchmarks/dist/${program}.js`, ...args], { encoding: 'utf8' })

/** Under the gate every backend is installed. Elsewhere the commands say which they left out. */
const backends = process.env.NO_SKIPS ? ['lockfile', 'flock', 'fcntl', 'advisory', 'postgres'] : ['lockfile']

describe('the storm', () => {
  check('loses nothing on any backend, nor with no lock at all', () => {
    const { stdout, status } = run('stress', '--duration', '18')
    for (const name of [...backends, 'no lock'])
      expect(stdout).toMatch(new RegExp(`^${name} +[1-9]\\d* +\\d+ +[1-9].* ok`, 'm'))
    expect(status).toBe(0)
  })

  check('control: fails the naive way', () => {
    const { stdout, stderr, status } = run('stress', '--duration', '2', '--backend', 'naive')
    expect(stdout, stderr).toContain('naive: acknowledged updates were lost')
    expect(stdout).toContain('naive: the total was not conserved')
    expect(status).toBe(1)
  })

  const whole = {
    'set-1.json': '["a","b"]',
    'checking.json': '{"money":499,"moves":1}',
    'savings/account.json': '{"money":501,"moves":1}',
  }
  const [torn, lost] = ['a file was left torn', 'acknowledged updates were lost']

  for (const [what, files, expected] of [
    ['whole files', {}, { lost: 0, faults: [] }],
    ['a set that was created and never written', { 'set-2.json': '' }, { lost: 0, faults: [torn] }],
    ['a torn set', { 'set-1.json': '["a",' }, { lost: 2, faults: [torn, lost] }],
    ['a torn account', { 'checking.json': '{"money":' }, { lost: 1, faults: [torn, lost] }],
  ]) {
    check(`audits ${what}`, async () => {
      const dir = scratch()
      mkdirSync(join(dir, 'savings'))
      for (const [file, text] of Object.entries({ ...whole, ...files })) writeFileSync(join(dir, file), text)
      const ledger = new Ledger()
      for (const text of ['a', 'b']) ledger.record({ kind: 'added', text })
      ledger.record({ kind: 'moved', text: 'c' })
      await ledger.audit('lockfile', dir)
      expect({ lost: ledger.lost, faults: [...ledger.faults] }).toEqual(expected)
    })
  }
})

describe('the demonstration', () => {
  check("races on a copy of the user's file, and only the naive way loses", () => {
    const path = join(scratch(), 'mine.json')
    writeFileSync(path, '{"a":1}')
    const { stdout, status } = run('demo', path)
    expect(stdout).toMatch(/^naive.* 800 +[1-9]/m)
    for (const name of backends) expect(stdout).toMatch(new RegExp(`${name} +800 +0 +[\\d,.]+ +0600`))
    expect(stdout).toMatch(/lockfile .* nothing/)
    expect(readFileSync(path, 'utf8')).toBe('{"a":1}')
    expect(status).toBe(0)
  })

  check('names the cause of a file that it cannot use', () => {
    const path = join(scratch(), 'mine.json')
    writeFileSync(path, '{"a":')
    expect(run('demo', path)).toMatchObject({ status: 1, stderr: expect.stringContaining('line 1') })
  })
})

describe('the benchmark', () => {
  const quickly = ['--quick', '--rounds', '1']

  check("measures a user's backend beside the peer, and writes JSON and a chart", () => {
    const dir = scratch()
    const [module, json, svg] = ['backend.mjs', 'out.json', 'out.svg'].map((name) => join(dir, name))
    writeFileSync(
      module,
      `export { lockfile as default } from ${JSON.stringify(import.meta.resolve('@x/lock/lockfile'))}`,
    )
    const { status, stderr } = run(
      'bench',
      '4 processes',
      'acquire',
      '--backend',
      module,
      '--dir',
      dir,
      '--json',
      json,
      '--svg',
      svg,
      ...quickly,
    )
    expect(status, stderr).toBe(0)
    const rows = JSON.parse(readFileSync(json, 'utf8')).rows.filter(({ work }) => work === '4 processes')
    expect(rows.map(({ contender }) => contender).slice(0, 4)).toEqual([
      module,
      'peer 100 ms',
      'peer 10 ms',
      'peer 1 ms',
    ])
    for (const { perSecond, p50, worst, fairness } of rows)
      expect([perSecond > 0, p50 <= worst, fairness <= 1]).toEqual([true, true, true])
    expect(readFileSync(svg, 'utf8')).toMatch(/<polyline points="\d/)
  })

  check('fails a backend that does not exclude', () => {
    const module = join(scratch(), 'backend.mjs')
    writeFileSync(module, `export default { name: 'open', supports: {}, attempt: () => ({ release() {} }) }`)
    expect(run('bench', '4 processes', '--backend', module, ...quickly)).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('a writer that took the lock'),
    })
  })
})
