import { sampleText } from '../documents.js'
import { figuresOf } from '../figures.js'
import { withWorkers } from '../spawned.js'
import { now } from '../tasks.js'
import { assertNoneLost, interleave, type Work } from './work.js'

export const CROWDS = [2, 4, 8, 16, 32]
export const contentionName = (processes: number): string => `${processes} processes`

/** Every process updates one 1 KB file as fast as it can, for the same span of time. */
export const contention: Work[] = CROWDS.map((processes) => ({
  name: contentionName(processes),
  measure: (run) =>
    withWorkers(processes, (workers) =>
      interleave(contentionName(processes), run.available, run.rounds, async (name) => {
        const path = run.newFile(sampleText(1024))
        await Promise.all(workers.map((worker) => worker.run('prepare', name, run.newFile('{}'))))
        const until = now() + (600 + 45 * processes) * run.scale
        const samples = await Promise.all(workers.map((worker) => worker.run('loop', name, path, { until })))
        assertNoneLost(name, path, samples.flatMap(({ latencies }) => latencies).length)
        return figuresOf(samples)
      }),
    ),
}))
