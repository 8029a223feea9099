// A spawned process that runs the tasks it is sent.
import { redisTasks } from './redis-tasks.js'
import { stormTasks } from './storm/tasks.js'
import { tasks } from './tasks.js'

const all = { ...tasks, ...stormTasks, ...redisTasks }
export type Tasks = typeof all

process.on('disconnect', () => process.exit())
process.on('message', async ({ task, args }: { task: keyof Tasks; args: unknown[] }) => {
  try {
    process.send?.({ value: await Reflect.apply(all[task], undefined, args) })
  } catch (error) {
    process.send?.({ error: error instanceof Error ? error.message : String(error) })
  }
})
