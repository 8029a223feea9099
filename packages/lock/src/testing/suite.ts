import { mkdtempSync, realpathSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { absolute, clock } from '@x/core'
import type { Traits } from '../testing-actor.js'
import { Actor } from './checks/actor.js'
import type { Check, Setup } from './checks/check.js'
import { testingError } from './errors.js'
import type { Surroundings } from './race-types.js'
import { inTime } from './waiting.js'

export interface CheckOptions extends Surroundings {
  /** Where to put the locks, in a temporary directory: the disk to test. The system's own by default. */
  directory?: string | URL | undefined
  /** The longest that one check may take, in ms. By default 20,000 more than the leases that it waits out. */
  timeout?: number | undefined
  /** Runs only the checks with these names. */
  only?: readonly string[] | undefined
}

export type Verdict = 'passed' | 'skipped' | { notChecked: string } | { error: Error }

const CHECK_MS = 20_000
const LOAD_MS = 60_000
/** A slow check waits past the lease for a rival, for the news of a loss, and for both again with `revoke`. */
const LEASES_PER_CHECK = 4

/** Runs checks on one backend. The three processes that come through a check serve in the next. */
export class Suite {
  private readonly directory: string
  private actors: Actor[] = []
  private traits: Traits | undefined
  private targets = 0
  private readonly scenarios = new Map<unknown, Promise<unknown>>()

  constructor(
    /** A built-in backend's name, or a module's URL. */
    private readonly backend: string,
    private readonly options: CheckOptions,
  ) {
    const parent = absolute(options.directory ?? tmpdir())
    this.directory = realpathSync(mkdtempSync(join(parent, '.x-lock-check-')))
  }

  /** Rejects only if the module cannot be loaded. */
  async run(check: Check): Promise<Verdict> {
    const { only, timeout } = this.options
    const traits = this.traits ?? (await this.load())
    if (!check.applies(traits)) return 'skipped'
    if (only && !only.includes(check.name)) return { notChecked: 'it is not among those in "only"' }
    const pastLease = check.slow ? await this.pastLease(traits) : 0
    if (pastLease === undefined)
      return { notChecked: "a killed holder's lock was not freed, so the lease is unknown" }
    const needed = LEASES_PER_CHECK * pastLease
    if (timeout !== undefined && timeout < needed)
      return { notChecked: `it needs a "timeout" of ${needed} ms` }
    try {
      return (await this.play<Awaited<ReturnType<Check['run']>>>(check.run, pastLease)) ?? 'passed'
    } catch (error) {
      return { error: error as Error }
    }
  }

  /** `undefined` if a killed holder's lock is not freed. */
  takeoverMs(): Promise<number | undefined> {
    return this.once(timeTakeover, () => this.play(timeTakeover)).catch(() => undefined)
  }

  async close(): Promise<void> {
    await Promise.all(this.actors.map((actor) => actor.close()))
    rmSync(this.directory, { recursive: true, force: true, maxRetries: 5 })
  }

  /** Plays a scenario in good time. Afterwards no process holds anything. */
  private async play<T>(scenario: (setup: Setup) => Promise<T>, pastLease = 0): Promise<T> {
    const traits = await this.load()
    const { timeout = CHECK_MS + Math.max(2 * (traits.lease ?? 0), LEASES_PER_CHECK * pastLease) } =
      this.options
    const [a, b, c] = this.actors as [Actor, Actor, Actor]
    const once: Setup['once'] = (shared) => this.once(shared, () => shared(setup))
    const setup: Setup = { a, b, c, target: this.newTarget(), traits, pastLease, once }
    for (const actor of this.actors) actor.target = setup.target
    const work = async (): Promise<T> => {
      const result = await scenario(setup)
      for (const actor of [a, b, c]) {
        if (actor.crash) throw actor.crash
        if (actor.alive) await actor.call('release')
      }
      return result
    }
    try {
      return await inTime(timeout, work(), () => new Error(`it was still waiting after ${timeout} ms`))
    } catch (error) {
      await Promise.all(this.actors.splice(0).map((actor) => actor.kill()))
      throw error
    }
  }

  /** A backend need not declare its lease, or declare it truly, so it is measured as well. */
  private async pastLease({ lease = 0 }: Traits): Promise<number | undefined> {
    const measured = await this.takeoverMs()
    return measured === undefined ? undefined : Math.ceil(1.5 * Math.max(lease, measured) + 300)
  }

  private once<T>(key: unknown, work: () => Promise<T>): Promise<T> {
    if (!this.scenarios.has(key)) this.scenarios.set(key, work())
    return this.scenarios.get(key) as Promise<T>
  }

  private async load(): Promise<Traits> {
    const loading: Promise<unknown>[] = []
    this.actors = this.actors.filter((actor) => actor.alive)
    while (this.actors.length < 3) {
      const actor = new Actor(this.options)
      this.actors.push(actor)
      loading.push(actor.call('load', this.backend))
    }
    const ready = async (): Promise<Traits> => {
      await Promise.all(loading)
      this.traits ??= await (this.actors[0] as Actor).call<Traits>('traits', this.newTarget())
      return this.traits
    }
    const late = `${this.backend} did not load and answer within ${LOAD_MS} ms.`
    return inTime(LOAD_MS, ready(), () => testingError('ERACETIMEOUT', late))
  }

  private newTarget(): string {
    return join(this.directory, `lock-${this.targets++}`)
  }
}

/** From a grant until another has the lock, if the holder is killed at once. */
async function timeTakeover({ a, b }: Setup): Promise<number> {
  const start = clock()
  await a.mustGet('a free lock')
  await a.kill()
  await b.take()
  return Math.round(clock() - start)
}
