import { readFileSync } from 'node:fs'
import { countOf } from '../documents.js'
import { type Figures, medianOf, type Row } from '../figures.js'
import type { Setting } from '../setting.js'
import { progress } from '../terminal.js'

export interface Run extends Setting {
  /** Those that are only there to compare with: SQLite, which is no lock, and other libraries. */
  rivals: string[]
  rounds: number
  /** Multiplies every duration. */
  scale: number
}

export interface Work {
  name: string
  measure(run: Run): Promise<Row[]>
}

/**
 * Measures the contenders in turn, round after round, in an order that rotates, so that a drift in the
 * machine falls on all alike. A first round warms up, and is not counted.
 */
export async function interleave(
  work: string,
  contenders: string[],
  rounds: number,
  once: (contender: string) => Promise<Figures>,
): Promise<Row[]> {
  const results = new Map(contenders.map((name) => [name, [] as Figures[]]))
  for (let round = 0; round <= rounds; round++) {
    for (const place of contenders.keys()) {
      const name = contenders[(place + round) % contenders.length] as string
      progress(`${work}: round ${round} of ${rounds}, ${name}`)
      const figures = await once(name)
      if (round > 0) results.get(name)?.push(figures)
    }
  }
  return [...results].map(([contender, all]) => ({ work, contender, ...medianOf(all) }))
}

export function assertNoneLost(contender: string, path: string, made: number): void {
  const kept = countOf(JSON.parse(readFileSync(path, 'utf8')))
  if (kept !== made) throw new Error(`${contender} lost ${made - kept} of ${made} updates`)
}
