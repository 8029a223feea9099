import { type ChildProcess, spawn } from 'node:child_process'
import { fileURLToPath } from 'node:url'
import type { Tasks } from './worker.js'

const program = fileURLToPath(import.meta.resolve('#worker'))
const living = new Set<Spawned>()

// A stopped worker would not notice that we have gone.
process.on('exit', () => {
  for (const worker of living) worker.signal('SIGKILL')
})

/** A worker process, which runs one task at a time. */
export class Spawned {
  readonly exited: Promise<unknown>
  /** Hears what a task says before it ends. */
  onNews: (news: never) => void = () => {}
  private readonly child: ChildProcess
  private answer: ((reply: { value?: unknown; error?: string }) => void) | undefined

  /** With a `prefix`, such as unshare(1), it leads a process group, so that signals reach the worker too. */
  constructor(
    private readonly prefix: string[] = [],
    runtime: string[] = [process.execPath],
  ) {
    const [command = '', ...args] = [...prefix, ...runtime, program]
    this.child = spawn(command, args, {
      stdio: ['ignore', 'inherit', 'inherit', 'ipc'],
      detached: prefix.length > 0,
    })
    living.add(this)
    this.child.on('message', (reply: { news?: never }) =>
      reply.news ? this.onNews(reply.news) : this.answer?.(reply as object),
    )
    this.exited = new Promise((resolve) => this.child.on('close', resolve)).then(() =>
      this.answer?.({ error: 'the worker died' }),
    )
    this.child.on('exit', () => living.delete(this))
  }

  run<Name extends keyof Tasks>(
    task: Name,
    ...args: Parameters<Tasks[Name]>
  ): Promise<Awaited<ReturnType<Tasks[Name]>>> {
    return new Promise((resolve, reject) => {
      this.answer = ({ value, error }) =>
        error === undefined ? resolve(value as never) : reject(new Error(error))
      this.child.send({ task, args }, (error) => error && reject(error))
    })
  }

  signal(signal: NodeJS.Signals): void {
    const { pid } = this.child
    if (pid && living.has(this)) process.kill(this.prefix.length > 0 ? -pid : pid, signal)
  }

  async kill(): Promise<void> {
    this.signal('SIGKILL')
    await this.exited
  }
}

export async function withWorkers<T>(
  count: number,
  use: (workers: Spawned[]) => Promise<T>,
  prefix?: string[],
): Promise<T> {
  const workers = Array.from({ length: count }, () => new Spawned(prefix))
  try {
    return await use(workers)
  } finally {
    await Promise.all(workers.map((worker) => worker.kill()))
  }
}
