import { mkdtempSync, realpathSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { absolute, check, checkOptions, type Rule } from '@x/core'
import type { Traits } from '../testing-actor.js'
import { CHECKS, type Check } from './checks.js'
import { type Child, ownModule } from './child.js'
import { aModule, anEnvironment, aTimeLimit, moduleUrl } from './options.js'
import { inTime, Troop } from './troop.js'

export interface CheckOptions {
  /** Where to put the locks, in a temporary directory: the disk to test. The system's own by default. */
  directory?: string | URL
  /** Added to each process's environment. */
  env?: Record<string, string | undefined>
  /** The longest that one check may take, in ms. By default 20,000 more than twice the backend's `lease`. */
  timeout?: number
}

/** The names of the checks. Those for what the backend does not support are skipped. */
export interface CheckReport {
  passed: string[]
  skipped: string[]
}

const RULES: Record<keyof CheckOptions, Rule> = {
  directory: aModule,
  env: anEnvironment,
  timeout: aTimeLimit,
}
const CHECK_MS = 20_000
const LOAD_MS = 60_000

/**
 * Checks a backend with real processes. `module`'s default export is the backend, or a function that
 * gives it. Rejects with `EBACKENDCHECK`, whose `failures` name each check that failed and why.
 */
export async function checkBackend(module: string | URL, options?: CheckOptions): Promise<CheckReport> {
  check('module', module, aModule)
  checkOptions(options, RULES)
  const url = moduleUrl(module)
  const parent = absolute(options?.directory ?? tmpdir())
  const directory = realpathSync(mkdtempSync(join(parent, 'x-lock-check-')))
  const cast = new Cast(url, options?.env)
  const report: CheckReport = { passed: [], skipped: [] }
  const failures: { check: string; error: Error }[] = []
  try {
    for (const [index, each] of CHECKS.entries()) {
      const traits = await inTime(LOAD_MS, cast.fill(), () => new Error(`${url} did not load in time.`))
      if (each.applies?.(traits) === false) {
        report.skipped.push(each.name)
        continue
      }
      const limit = options?.timeout ?? CHECK_MS + 2 * (traits.lease ?? 0)
      const late = (): Error => new Error(`it was still waiting after ${limit} ms`)
      try {
        await inTime(limit, cast.play(each, join(directory, `lock-${index}`), traits), late)
        report.passed.push(each.name)
      } catch (error) {
        failures.push({ check: each.name, error: error as Error })
        await cast.dismiss()
      }
    }
  } finally {
    await cast.troop.disband()
    rmSync(directory, { recursive: true, force: true, maxRetries: 5 })
  }
  if (failures.length === 0) return report
  const lines = failures.map(({ check, error }) => `\n- ${check}: ${error.message}`)
  const message = `The backend in ${url} failed ${failures.length} of its checks:${lines.join('')}`
  throw Object.assign(new Error(message), { code: 'EBACKENDCHECK', failures, ...report })
}

/** Three processes with the backend loaded. Those that come through a check serve in the next. */
class Cast {
  readonly troop = new Troop()
  private actors: Child[] = []
  private traits: Traits | undefined

  constructor(
    private readonly url: URL,
    private readonly env: CheckOptions['env'],
  ) {}

  async fill(): Promise<Traits> {
    const loading: Promise<Traits>[] = []
    this.actors = this.actors.filter((actor) => actor.alive)
    while (this.actors.length < 3) {
      const actor = this.troop.start(ownModule('#testing-actor'), { env: this.env })
      this.actors.push(actor)
      loading.push(actor.call('load', this.url.href))
    }
    this.traits = (await Promise.all(loading))[0] ?? this.traits
    return this.traits as Traits
  }

  async play({ run }: Check, target: string, traits: Traits): Promise<void> {
    const { actors } = this
    const [a, b, c] = actors as [Child, Child, Child]
    await run({ a, b, c, target, traits })
    for (const actor of actors) {
      if (actor.crash) throw actor.crash
      if (actor.alive) await actor.call('release')
    }
  }

  /** After a failure, nothing is known of what they hold. */
  async dismiss(): Promise<void> {
    await Promise.all(this.actors.splice(0).map((actor) => actor.kill()))
  }
}
