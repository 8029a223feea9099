import { redisBin, startRedis } from '../../../test/support/redis.js'
import { figuresOf } from '../figures.js'
import { REDIS_CONTENDERS } from '../redis-tasks.js'
import { type Spawned, withWorkers } from '../spawned.js'
import { now } from '../tasks.js'
import { interleave, type Work } from './work.js'

let runs = 0

/** Processes add to one counter in a throwaway Redis, each under the same lock, for the same span of time. */
export const redisLocks: Work[] = [1, 2, 8].map((processes) => {
  const name = `Redis, ${processes === 1 ? 'alone' : `among ${processes}`}`
  return {
    name,
    async measure({ rounds, scale }) {
      if (!redisBin) {
        console.error(`${name} is left out: install Redis (apt-get install redis-server)`)
        return []
      }
      const { url, stop } = await startRedis()
      return withWorkers(processes, (workers) =>
        interleave(name, Object.keys(REDIS_CONTENDERS), rounds, async (contender) => {
          const counter = `counter ${runs++}`
          const count = (until: number) =>
            Promise.all(workers.map((worker) => worker.run('countInRedis', contender, url, counter, until)))
          // A run of no time loads the library.
          await count(0)
          const samples = await count(now() + 1000 * scale)
          const lost =
            samples.flatMap(({ latencies }) => latencies).length -
            (await (workers[0] as Spawned).run('readInRedis', counter))
          if (lost !== 0) throw new Error(`${contender} lost ${lost} updates`)
          return figuresOf(samples)
        }),
      ).finally(stop)
    },
  }
})
