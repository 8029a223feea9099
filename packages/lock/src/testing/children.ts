import { spawn } from 'node:child_process'
import { LONGEST_TIMER_MS, platform, timers } from '@x/core'
import { Child, type ChildOptions } from './child.js'

/** Reads lists of process groups until its input ends, and then kills those on the last one. */
const REAPER = 'while read -r line; do groups=$line; done; [ -z "$groups" ] || kill -s KILL -- $groups'

/**
 * The children of one test. None outlives it, even if the test's process is killed while they are paused
 * or blocked: a shell stands by for that. Where there are no signals, Node itself ends them with their parent.
 */
export class Children {
  private readonly running = new Set<Child>()
  private closed = false
  private readonly reaper = platform().hasSignals
    ? spawn('/bin/sh', ['-c', REAPER], { detached: true, stdio: ['pipe', 'ignore', 'ignore'] })
    : undefined
  private readonly reaperGone = new Promise<unknown>((resolve) => {
    if (!this.reaper) return resolve(undefined)
    this.reaper.on('exit', resolve).on('error', resolve)
    this.reaper.stdin?.on('error', () => {})
  })

  start(module: URL, options?: ChildOptions): Child {
    if (this.closed) throw new Error('The test has ended.')
    const child = new Child(module, options)
    this.running.add(child)
    this.tellReaper()
    void child.exited.then(() => {
      this.running.delete(child)
      this.tellReaper()
    })
    return child
  }

  async close(): Promise<void> {
    this.closed = true
    await Promise.all([...this.running].map((child) => child.close()))
    this.reaper?.stdin?.end()
    await this.reaperGone
  }

  private tellReaper(): void {
    const groups = [...this.running].filter(({ pid }) => pid > 0).map(({ pid }) => -pid)
    this.reaper?.stdin?.write(`${groups.join(' ')}\n`)
  }
}

/** Rejects with the error from `late` unless `work` ends in time. */
export async function inTime<T>(ms: number, work: Promise<T>, late: () => Error): Promise<T> {
  let timer: NodeJS.Timeout | undefined
  const timeUp = new Promise<never>((_, reject) => {
    timer = timers().setTimeout(() => reject(late()), Math.min(ms, LONGEST_TIMER_MS))
  })
  try {
    return await Promise.race([work, timeUp])
  } finally {
    timers().clearTimeout(timer)
  }
}
