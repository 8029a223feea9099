import { FILE_SYNC_ONLY, PEERS } from './contenders.js'
import type { Figures, Row } from './figures.js'
import { figure } from './terminal.js'
import { slowFlushName } from './works/contention.js'
import { MANY_FILES } from './works/one-process.js'

/** A figure of ours, divided by the same figure of `over` where that is given, and its bound. */
interface Target {
  work: string
  key: keyof Figures
  over?: 'peer' | 'floor' | 'write-file-atomic'
  least?: number
  most?: number
  contender?: string
}

const TARGETS: Target[] = [
  { work: 'acquire and release', key: 'perSecond', over: 'peer', least: 7 },
  { work: 'acquire and release', key: 'perSecond', over: 'peer', least: 15, contender: 'flock' },
  { work: 'mutate 1 KB', key: 'perSecond', over: 'peer', least: 1.8 },
  { work: 'mutate 1 MB', key: 'perSecond', over: 'peer', least: 1 },
  { work: 'mutate 10 MB', key: 'perSecond', over: 'peer', least: 1 },
  { work: '1,000 concurrent calls', key: 'perSecond', over: 'peer', least: 75 },
  {
    work: MANY_FILES,
    key: 'perSecond',
    over: 'write-file-atomic',
    least: 1,
    contender: '@x/write-file-atomic',
  },
  { work: 'import and first mutate', key: 'p50', over: 'peer', most: 0.5 },
  { work: '8 processes', key: 'perSecond', over: 'peer', least: 3 },
  { work: '8 processes', key: 'perSecond', over: 'floor', least: 0.7 },
  { work: '8 processes', key: 'cpuPerOperation', over: 'floor', most: 4.5 },
  { work: slowFlushName(1), key: 'perSecond', over: 'peer', least: 1, contender: FILE_SYNC_ONLY },
  { work: slowFlushName(8), key: 'perSecond', over: 'peer', least: 2.5 },
  { work: slowFlushName(32), key: 'perSecond', over: 'peer', least: 5 },
  ...['8 processes', '32 processes', slowFlushName(8), slowFlushName(32)].flatMap((work): Target[] => [
    { work, key: 'worst', over: 'peer', most: 0.2 },
    { work, key: 'fairness', least: 0.95 },
  ]),
  { work: 'takeover after a kill', key: 'p50', most: 10 },
  { work: 'idle waiter', key: 'idleCpu', most: 1 },
]

export const HEADINGS: Record<keyof Figures, string> = {
  perSecond: 'per second',
  p50: 'p50 ms',
  p99: 'p99 ms',
  worst: 'worst ms',
  fairness: 'fairness',
  cpuPerOperation: 'CPU ms/op',
  stall: 'stall ms',
  idleCpu: '% of a core',
  ratio: 'over wrapper',
  kb: 'KB',
}

/** The peer's figure is that of whichever of its settings does best at that very figure. */
export function figureOf(
  rows: Row[],
  work: string,
  contender: string,
  key: keyof Figures,
): number | undefined {
  const names = contender === 'peer' ? PEERS : [contender]
  const values = rows
    .filter((row) => row.work === work && names.includes(row.contender))
    .flatMap((row) => row[key] ?? [])
  if (values.length === 0) return undefined
  return key === 'perSecond' || key === 'fairness' ? Math.max(...values) : Math.min(...values)
}

/** One line for each target that these rows can speak to. */
export function verdicts(rows: Row[]): string[][] {
  return TARGETS.flatMap(({ work, key, over, least, most, contender = 'lockfile' }) => {
    const [ours, base] = [figureOf(rows, work, contender, key), over ? figureOf(rows, work, over, key) : 1]
    if (ours === undefined || base === undefined) return []
    const value = ours / base
    const met = value >= (least ?? 0) && value <= (most ?? Infinity)
    const what = `${contender}, ${HEADINGS[key]}${over ? ` over ${over}'s` : ''}`
    return [[work, what, figure(value), least ? `>= ${least}` : `<= ${most}`, met ? 'met' : 'MISSED']]
  })
}
