// What a worker can be asked to measure.
import { monitorEventLoopDelay } from 'node:perf_hooks'
import { setTimeout } from 'node:timers/promises'
import { type Contender, loadContender, loadWriter, OTHERS, PEERS } from './contenders.js'
import { bump } from './documents.js'

/** What one process did in one run. Times are in ms. */
export interface Sample {
  latencies: number[]
  elapsed: number
  cpu: number
  stall?: number
}

const loaded = new Map<string, Promise<Contender>>()
function contender(name: string): Promise<Contender> {
  if (!loaded.has(name)) loaded.set(name, loadContender(name))
  return loaded.get(name) as Promise<Contender>
}

/** Milliseconds on a clock that all processes share. */
export const now = (): number => Number(process.hrtime.bigint()) / 1e6

async function measured(work: () => Promise<number[]>): Promise<Sample> {
  const [began, before] = [now(), process.cpuUsage()]
  const latencies = await work()
  const { user, system } = process.cpuUsage(before)
  return { latencies, elapsed: now() - began, cpu: (user + system) / 1000 }
}

async function timed(work: () => Promise<unknown>): Promise<number> {
  const began = now()
  await work()
  return now() - began
}

export const tasks = {
  /** Fails if the contender cannot run here. */
  async prepare(name: string, path: string): Promise<void> {
    await (await (await contender(name)).lock(path))()
  },

  async connect(name: string, path: string): Promise<void> {
    ;(await contender(name)).connect?.(path)
  },

  async export(name: string, path: string): Promise<void> {
    ;(await contender(name)).export?.(path)
  },

  /** Updates the file again and again, until a time on the shared clock or `most` updates. */
  async loop(name: string, path: string, limit: { until?: number; most?: number }): Promise<Sample> {
    const { update } = await contender(name)
    return measured(async () => {
      const latencies: number[] = []
      while (now() < (limit.until ?? Infinity) && latencies.length < (limit.most ?? Infinity)) {
        latencies.push(await timed(() => update(path, bump)))
      }
      return latencies
    })
  },

  /** One operation at a time, with tinybench. `extra` counts calls that it made and did not time. */
  async alone(
    name: string,
    path: string,
    operation: 'lock' | 'update',
    ms: number,
  ): Promise<Sample & { extra: number }> {
    const { Bench } = await import('tinybench')
    const { lock, update } = await contender(name)
    let calls = 0
    const once = async (): Promise<unknown> => {
      calls++
      return operation === 'lock' ? (await lock(path))() : update(path, bump)
    }
    const bench = new Bench({ time: ms, iterations: 3, warmup: false, retainSamples: true, throws: true })
    const [task] = bench.add(name, once, { async: true }).tasks
    const sample = await measured(async () => {
      const result = (await task?.run())?.result
      return result?.state === 'completed' ? [...(result.latency.samples ?? [])] : []
    })
    const elapsed = sample.latencies.reduce((sum, each) => sum + each, 0)
    return { ...sample, elapsed, extra: calls - sample.latencies.length }
  },

  /** The event loop's longest stall while updates follow one another. */
  async stall(name: string, path: string, ms: number): Promise<Sample> {
    const delays = monitorEventLoopDelay({ resolution: 1 })
    delays.enable()
    await setTimeout(5)
    const sample = await tasks.loop(name, path, { until: now() + ms })
    await setTimeout(5)
    delays.disable()
    return { ...sample, stall: delays.max / 1e6 }
  },

  /** Many calls at once, again and again for `ms`. The peer's own users queue them, as its retries would be far slower. */
  async burst(name: string, path: string, count: number, ms: number): Promise<Sample> {
    const { update } = await contender(name)
    let queue: Promise<unknown> = Promise.resolve()
    const call = (): Promise<unknown> => {
      if (!PEERS.includes(name) && !OTHERS.includes(name)) return update(path, bump)
      queue = queue.then(() => update(path, bump))
      return queue
    }
    return measured(async () => {
      const latencies: number[] = []
      for (const until = now() + ms; now() < until; ) {
        latencies.push(...(await Promise.all(Array.from({ length: count }, () => timed(call)))))
      }
      return latencies
    })
  },

  /** Replaces all these files at once, as a formatter does. */
  async writeAll(writer: string, paths: string[], text: string): Promise<Sample> {
    const write = await loadWriter(writer)
    return measured(() => Promise.all(paths.map((path) => timed(() => write(path, text)))))
  },

  /** Takes the lock and keeps it. Gives the time at which it got it. */
  async hold(name: string, path: string): Promise<number> {
    await (await contender(name)).lock(path)
    return now()
  },

  /** The CPU that waiting for a held lock costs, once the waiter has settled down. */
  async idle(name: string, path: string, ms: number): Promise<Sample> {
    tasks.hold(name, path).catch(() => {})
    await setTimeout(1500)
    return measured(() => setTimeout(ms, []))
  },
}
