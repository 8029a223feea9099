// The right answers: how serial runs end. What differs between serial runs in the same order is not compared.
import { A_DIRECTORY, type Files } from './files.js'

/** The files that a run left and, under names such as "<stdout of 1>", how each command ended. */
export type Ending = Files

/** `null` is a file that is not there. */
export interface Difference {
  what: string
  expected: string | null
  actual: string | null
}

/** How an ending differs from that of the nearest serial order. */
export interface Verdict {
  order: number[]
  differences: Difference[]
}

const RESULT = /^<(status|stdout|stderr) of (\d)>$/
/** Splits into words and what is between them. A time, a number or an id is one word. */
const BETWEEN_WORDS = /([\s"',;{}[\]()<>]+)/
/** The name of a file that only contention leaves, and that is no result. */
const TEMPORARY = /(^|\/)\.|te?mp|lock|~$|\d{3}/i
const EXCERPT = 160

/** The offset at which `text` departs from all that the samples agree on; -1 if it does not. */
function departure(text: string, samples: string[]): number {
  const words = text.split(BETWEEN_WORDS)
  const [first = [], ...rest] = samples.map((sample) => sample.split(BETWEEN_WORDS))
  const varies = (at: number): boolean => rest.some((other) => other.at(at) !== first.at(at))
  const offset = (at: number): number => (at < 0 ? -1 : words.slice(0, at).join('').length)
  if (rest.every(({ length }) => length === first.length)) {
    const at = first.findIndex((word, at) => (varies(at) ? word && !words[at] : words[at] !== word))
    return offset(at < 0 && words.length > first.length ? first.length : at)
  }
  // Their words cannot be lined up, so only their common start and end count.
  for (let at = 0; !varies(at); at++) if (words[at] !== first[at]) return offset(at)
  for (let at = -1; !varies(at); at--) if (words.at(at) !== first.at(at)) return text.length
  return -1
}

function compare(what: string, [actual, ...samples]: (string | undefined)[]): Difference[] {
  const texts = samples.filter((sample) => sample !== undefined)
  // A file that only some of them leave has a name that varies.
  if (samples.includes(actual) || (texts.length > 0 && texts.length < samples.length)) return []
  const at = actual === undefined || texts.length === 0 ? 0 : departure(actual, texts)
  const [from, to] = [at < EXCERPT ? 0 : at - EXCERPT / 2, at + EXCERPT]
  const excerpt = (text: string | undefined): string | null =>
    text === undefined ? null : `${from ? '...' : ''}${text.slice(from, to)}${text[to] ? '...' : ''}`
  return at < 0 ? [] : [{ what, expected: excerpt(samples[0]), actual: excerpt(actual) }]
}

/** A kill may come between the making of a directory, or of an empty lock file, and its use. */
const isBare = (name: string, text = ''): boolean =>
  text === A_DIRECTORY || (/lock/i.test(name) && /^(\(mode \d+\))?$/.test(text))

export class Oracle {
  /** The names that serial runs made, if only for a while. */
  readonly made = new Set<string>()
  /** The names that every run in some order has. */
  lasting = new Set<string>()
  /** Those of them whose text was seen to vary. */
  readonly varying = new Set<string>()
  /** By the order of the commands that had run, as in "10". */
  private readonly samples = new Map<string, Ending[]>()

  constructor(private readonly commands: number) {}

  add(order: number[], ending: Ending): void {
    const earlier = this.samples.get(order.join('')) ?? []
    this.samples.set(order.join(''), [...earlier, ending])
    for (const [name, text] of earlier[0] ?? [])
      if (ending.get(name) !== text) this.varying.add(ending.has(name) ? name : '<names of files>')
    const inAll = (samples: Ending[]): string[] =>
      [...(samples[0]?.keys() ?? [])].filter((name) => samples.every((sample) => sample.has(name)))
    this.lasting = new Set([...this.samples.values()].flatMap(inAll))
  }

  /** Gives nothing for a right ending. The `victim` of a kill may have run wholly, or not at all. */
  judge(actual: Ending, victim: number | undefined, blocked: Set<number>): Verdict | undefined {
    const killed = victim !== undefined
    const counts = (name: string): boolean => {
      const [, part, index] = RESULT.exec(name) ?? []
      // A command may say that it found another dead, or that it waits.
      if (killed) return !part || (part === 'status' && Number(index) !== victim)
      return part !== 'stderr' || !blocked.has(Number(index))
    }
    const textOf = (name: string, text?: string): string | undefined =>
      killed && isBare(name, text) ? undefined : text
    const others = (ending: Ending): string[] =>
      killed ? [] : [...ending.keys()].filter((name) => !this.lasting.has(name))
    const strays = others(actual).filter(
      (name) => actual.get(name) !== A_DIRECTORY && !this.made.has(name) && !TEMPORARY.test(name),
    )

    const verdicts = [...this.samples].flatMap(([key, samples]): Verdict[] => {
      const order = [...key].map(Number)
      if (order.filter((index) => index !== victim).length < this.commands - Number(killed)) return []
      // Files whose names vary can only be counted.
      const [due, left] = [Math.min(...samples.map((sample) => others(sample).length)), others(actual).length]
      const texts = (name: string) => [actual, ...samples].map((ending) => textOf(name, ending.get(name)))
      const names = [...this.lasting, ...(due > 0 ? [] : strays)].filter(counts)
      const differences = names.flatMap((name) => compare(name, texts(name)))
      if (left < due)
        differences.push({ what: '<files whose names vary>', expected: `${due}`, actual: `${left}` })
      return [{ order, differences }]
    })
    const [nearest] = verdicts.sort((a, b) => a.differences.length - b.differences.length)
    return nearest?.differences.length ? nearest : undefined
  }
}
