import type { Sample } from './tasks.js'

/** What one contender showed at one kind of work. Times are in ms. */
export interface Figures {
  perSecond?: number
  p50?: number
  p99?: number
  worst?: number
  /** Jain's index over the processes' counts: 1 if all got the same, 1/n if one got all. */
  fairness?: number
  cpuPerOperation?: number
  /** The share of a core, in percent, that a waiter uses. */
  idleCpu?: number
  stall?: number
  /** Our added time over the shell wrapper's. */
  ratio?: number
  /** A bundle's size, in thousands of bytes. */
  kb?: number
}

export interface Row extends Figures {
  work: string
  contender: string
}

const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0)

export function quantile(values: number[], share: number): number {
  return (
    values.toSorted((a, b) => a - b)[Math.min(values.length - 1, Math.floor(values.length * share))] ??
    Number.NaN
  )
}

export function spreadOf(latencies: number[]): Figures {
  return { p50: quantile(latencies, 0.5), p99: quantile(latencies, 0.99), worst: quantile(latencies, 1) }
}

/** The figures of processes that ran side by side. */
export function figuresOf(samples: Sample[]): Figures {
  const counts = samples.map(({ latencies }) => latencies.length)
  const total = sum(counts)
  return {
    perSecond: (1000 * total) / Math.max(...samples.map(({ elapsed }) => elapsed)),
    ...spreadOf(samples.flatMap(({ latencies }) => latencies)),
    fairness:
      samples.length > 1 ? total ** 2 / (counts.length * sum(counts.map((count) => count ** 2))) : undefined,
    cpuPerOperation: sum(samples.map(({ cpu }) => cpu)) / total,
    stall: samples[0]?.stall,
  }
}

/** Each figure's median over the rounds. */
export function medianOf(rounds: Figures[]): Figures {
  const keys = Object.keys(rounds[0] ?? {}) as (keyof Figures)[]
  const measured = keys.filter((key) => rounds[0]?.[key] !== undefined)
  return Object.fromEntries(
    measured.map((key) => [
      key,
      quantile(
        rounds.map((round) => round[key] ?? Number.NaN),
        0.5,
      ),
    ]),
  )
}
