import { spawnSync } from 'node:child_process'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { BACKENDS, FILE_SYNC_ONLY } from '../contenders.js'
import { sampleText } from '../documents.js'
import { figuresOf, type Row } from '../figures.js'
import { type Spawned, withWorkers } from '../spawned.js'
import { now } from '../tasks.js'
import { assertNoneLost, interleave, type Run, type Work } from './work.js'

export const CROWDS = [2, 4, 8, 16, 32]
export const contentionName = (processes: number): string => `${processes} processes`
export const slowFlushName = (processes: number): string => `8 ms flush, ${processes} at once`

/** Every process updates one 1 KB file as fast as it can, for the same span of time. */
function contend(work: string, run: Run, contenders: string[], workers: Spawned[]): Promise<Row[]> {
  return interleave(work, contenders, run.rounds, async (name) => {
    const path = run.newFile(sampleText(1024))
    for (const worker of workers) await worker.run('connect', name, path)
    await Promise.all(workers.map((worker) => worker.run('prepare', name, run.newFile('{}'))))
    const until = now() + (1000 + 45 * workers.length) * run.scale
    const samples = await Promise.all(workers.map((worker) => worker.run('loop', name, path, { until })))
    await workers[0]?.run('export', name, path)
    assertNoneLost(name, path, samples.flatMap(({ latencies }) => latencies).length)
    return figuresOf(samples)
  })
}

/** What starts a worker whose every flush is slow; `undefined` without a C compiler, or off Linux. */
function slowFlushPrefix({ dir }: Run): string[] | undefined {
  const [source, library] = [
    fileURLToPath(new URL('../slow-flush.c', import.meta.url)),
    join(dir, 'slow-flush.so'),
  ]
  if (spawnSync('cc', ['-shared', '-fPIC', '-o', library, source]).status !== 0) return undefined
  return ['env', `LD_PRELOAD=${library}`, `SLOW_FLUSH_LOCK=${library}`, 'UV_USE_IO_URING=0']
}

export const contention: Work[] = [
  ...CROWDS.map((processes): Work => {
    const name = contentionName(processes)
    return {
      name,
      measure: (run) =>
        withWorkers(processes, (workers) => contend(name, run, [...run.available, ...run.rivals], workers)),
    }
  }),
  ...[1, 8, 32].map((processes): Work => {
    const name = slowFlushName(processes)
    return {
      name,
      async measure(run) {
        const prefix = slowFlushPrefix(run)
        if (!prefix) {
          console.error(`${name} is left out: it needs Linux and a C compiler`)
          return []
        }
        const all = [
          ...run.available.filter((each) => !BACKENDS.slice(1).includes(each)),
          FILE_SYNC_ONLY,
          ...run.rivals,
        ]
        return withWorkers(processes, (workers) => contend(name, run, all, workers), prefix)
      },
    }
  }),
]
