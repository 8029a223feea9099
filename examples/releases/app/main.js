// Starts a worker for each line of input, perhaps long after this release was replaced.
import { once } from 'node:events'
import { createInterface } from 'node:readline'
import { Worker } from 'node:worker_threads'
import { version } from './version.js'

console.log(`running ${version}`)
for await (const job of createInterface({ input: process.stdin })) {
  const [answer] = await once(
    new Worker(new URL('worker.js', import.meta.url), { workerData: job }),
    'message',
  )
  console.log(answer)
}
