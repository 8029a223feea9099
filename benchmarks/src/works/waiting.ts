import { setTimeout } from 'node:timers/promises'
import { PEERS } from '../contenders.js'
import { type Row, spreadOf } from '../figures.js'
import { type Spawned, withWorkers } from '../spawned.js'
import { now } from '../tasks.js'
import { progress } from '../terminal.js'
import type { Run, Work } from './work.js'

/** Gives `use` a process that holds a lock, and another that is ready to wait for it. */
function behindHolder<T>(
  run: Run,
  name: string,
  use: (holder: Spawned, waiter: Spawned, path: string) => Promise<T>,
): Promise<T> {
  return withWorkers(2, async (workers) => {
    const [holder, waiter, path] = [...workers, run.newFile('{}')] as [Spawned, Spawned, string]
    await waiter.run('prepare', name, path)
    await holder.run('hold', name, path)
    return use(holder, waiter, path)
  })
}

function takeover(run: Run, name: string): Promise<number> {
  return behindHolder(run, name, async (holder, waiter, path) => {
    const taken = waiter.run('hold', name, path)
    // The kill falls anywhere between two of the waiter's looks.
    await setTimeout(100 + Math.random() * 100)
    const killedAt = now()
    await holder.kill()
    return (await taken) - killedAt
  })
}

async function eachOf(
  work: string,
  names: string[],
  measure: (name: string) => Promise<Omit<Row, 'work' | 'contender'>>,
): Promise<Row[]> {
  const rows: Row[] = []
  for (const contender of names) {
    progress(`${work}: ${contender}`)
    rows.push({ work, contender, ...(await measure(contender)) })
  }
  return rows
}

export const waiting: Work[] = [
  {
    name: 'takeover after a kill',
    measure: (run) =>
      // The peer waits out its 10 s whatever its retries, so its quickest setting is tried, once.
      eachOf(
        'takeover after a kill',
        run.available.filter((name) => !PEERS.slice(0, -1).includes(name)),
        async (name) => {
          const trials = PEERS.includes(name) || name === 'advisory' ? 1 : 5 * run.rounds
          const times: number[] = []
          while (times.length < trials) times.push(await takeover(run, name))
          return spreadOf(times)
        },
      ),
  },
  {
    name: 'idle waiter',
    measure: (run) =>
      eachOf(
        'idle waiter',
        run.available.filter((name) => name !== 'floor'),
        (name) =>
          behindHolder(run, name, async (_, waiter, path) => {
            const { cpu, elapsed } = await waiter.run('idle', name, path, 5000 * run.scale)
            return { idleCpu: (100 * cpu) / elapsed }
          }),
      ),
  },
]
