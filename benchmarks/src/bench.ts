// `npm run bench`: every backend, the peer and the floor, interleaved in one run.
import { writeFileSync } from 'node:fs'
import { availableParallelism, cpus, release, type } from 'node:os'
import { parseArgs } from 'node:util'
import { chart } from './chart.js'
import { BACKENDS, OTHERS, PEERS } from './contenders.js'
import type { Figures, Row } from './figures.js'
import { inSetting, userPath } from './setting.js'
import { benchShell } from './shell.js'
import { HEADINGS, verdicts } from './targets.js'
import { command, figure, positive, printTable, progress } from './terminal.js'
import { bundles } from './works/bundles.js'
import { contention } from './works/contention.js'
import { oneProcess } from './works/one-process.js'
import { redisLocks } from './works/redis.js'
import { waiting } from './works/waiting.js'
import type { Work } from './works/work.js'

const shell: Work = {
  name: 'shell wrapper',
  async measure({ dir, scale }) {
    progress('shell wrapper')
    return (await benchShell({ dir, quick: scale < 1 })).map((row) => ({
      work: 'shell wrapper',
      contender: `${row.shell}, ${row.command}, after ${row.after}`,
      p50: row.oursAddedMs,
      ratio: row.ratio,
    }))
  },
}
const WORKS = [...oneProcess, ...contention, ...waiting, ...redisLocks, shell, bundles]

const HELP = `Usage: npm run bench -- [FILTER...] [options]

A FILTER keeps the kinds of work whose names contain it:
  ${WORKS.map(({ name }) => name).join('\n  ')}

  --dir DIR         Measure the disk that holds DIR; the temporary directory by default.
  --backend NAME    Measure this backend beside the peer and the floor: ${BACKENDS.join(', ')}, or the
                    path of a module whose default export is a backend or makes one. May be repeated.
  --rounds N        Each figure is the median of N rounds; 3 by default.
  --quick           Shorter runs, for a rough look.
  --json FILE       Write every figure to FILE.
  --svg FILE        Write a chart of the contention runs to FILE.`

function printRows(rows: Row[]): void {
  const keys = (Object.keys(HEADINGS) as (keyof Figures)[]).filter((key) =>
    rows.some((row) => row[key] !== undefined),
  )
  const cells = rows.map((row) => [row.contender, ...keys.map((key) => figure(row[key]))])
  printTable([rows[0]?.work ?? '', ...keys.map((key) => HEADINGS[key])], cells)
}

command(async () => {
  const path = { type: 'string' } as const
  const { values, positionals: filters } = parseArgs({
    allowPositionals: true,
    options: {
      ...{ dir: path, json: path, svg: path },
      backend: { type: 'string', multiple: true },
      rounds: { type: 'string', default: '3' },
      quick: { type: 'boolean' },
      help: { type: 'boolean' },
    },
  })
  if (values.help) {
    console.log(HELP)
    return true
  }
  const works = WORKS.filter(
    ({ name }) => filters.length === 0 || filters.some((filter) => name.includes(filter)),
  )
  if (works.length === 0) throw new Error(`No work matches ${filters.join(' or ')}. See --help.`)
  const rounds = Math.ceil(positive('rounds', values.rounds))
  const chosen = values.backend?.map((name) => (BACKENDS.includes(name) ? name : userPath(name)))

  const machine = `${availableParallelism()} cores of ${cpus()[0]?.model}, ${type()} ${release()}, Node ${process.version}`
  console.log(`${machine}\nThe peer is proper-lockfile with write-file-atomic, by its retry interval.`)
  console.log('atomically has no lock, and is given proper-lockfile.\n')
  const rows: Row[] = []
  const sqlite = !chosen && works.some((work) => contention.includes(work)) ? ['sqlite'] : []
  const others = chosen ? [] : [...OTHERS, ...sqlite]
  await inSetting(values.dir, [...(chosen ?? BACKENDS), ...PEERS, 'floor', ...others], async (setting) => {
    const [rivals, available] = [true, false].map((is) =>
      setting.available.filter((name) => others.includes(name) === is),
    ) as [string[], string[]]
    const missing = chosen?.find((name) => !setting.available.includes(name))
    if (missing) throw new Error(`${missing} cannot be measured`)
    for (const work of works) {
      const measured = await work.measure({
        ...setting,
        available,
        rivals,
        rounds,
        scale: values.quick ? 0.25 : 1,
      })
      printRows(measured)
      rows.push(...measured)
    }
  })

  const lines = verdicts(rows)
  if (lines.length > 0) printTable(['work', 'figure', 'measured', 'target', ''], lines, 2)
  if (values.json)
    writeFileSync(userPath(values.json), `${JSON.stringify({ machine, rounds, rows }, null, 2)}\n`)
  if (values.svg) writeFileSync(userPath(values.svg), chart(rows))
  return true
})
