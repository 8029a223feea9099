import { spawn } from 'node:child_process'
import { LONGEST_TIMER_MS } from '@x/core'
import { Child, type ChildOptions, HAS_GROUPS } from './child.js'

/** Reads lists of process groups until its input ends, and then kills those on the last one. */
const WARDEN = 'while read -r line; do groups=$line; done; [ -z "$groups" ] || kill -s KILL -- $groups'

/**
 * The children of one test. None outlives it, even if the test's process is killed while they are paused
 * or blocked: a shell stands by for that. On Windows, Node itself ends them with their parent.
 */
export class Troop {
  private readonly children = new Set<Child>()
  private disbanded = false
  private readonly warden = HAS_GROUPS
    ? spawn('/bin/sh', ['-c', WARDEN], { detached: true, stdio: ['pipe', 'ignore', 'ignore'] })
    : undefined
  private readonly wardenGone = new Promise<unknown>((resolve) => {
    if (!this.warden) return resolve(undefined)
    this.warden.on('exit', resolve).on('error', resolve)
    this.warden.stdin?.on('error', () => {})
  })

  start(module: URL, options?: ChildOptions): Child {
    if (this.disbanded) throw new Error('The test has ended.')
    const child = new Child(module, options)
    this.children.add(child)
    this.tellWarden()
    void child.exited.then(() => {
      this.children.delete(child)
      this.tellWarden()
    })
    return child
  }

  async disband(): Promise<void> {
    this.disbanded = true
    await Promise.all([...this.children].map((child) => child.close()))
    this.warden?.stdin?.end()
    await this.wardenGone
  }

  private tellWarden(): void {
    const groups = [...this.children].filter(({ pid }) => pid > 0).map(({ pid }) => -pid)
    this.warden?.stdin?.write(`${groups.join(' ')}\n`)
  }
}

/** Rejects with the error from `late` unless `work` ends in time. */
export async function inTime<T>(ms: number, work: Promise<T>, late: () => Error): Promise<T> {
  let timer: NodeJS.Timeout | undefined
  const timeUp = new Promise<never>((_, reject) => {
    timer = setTimeout(() => reject(late()), Math.min(ms, LONGEST_TIMER_MS))
  })
  try {
    return await Promise.race([work, timeUp])
  } finally {
    clearTimeout(timer)
  }
}
