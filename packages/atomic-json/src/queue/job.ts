import { clock } from '@x/core'
import type { LockOptions } from '@x/lock'
import { type Settings as LockSettings, settingsFrom } from '@x/lock/internal'
import type { Change } from '../changes.js'
import { isHandle, type Settings } from '../options.js'

/** One async call, from when it is made until it is answered. */
export class Job {
  readonly settings: Settings
  /** `null` deletes the file. */
  readonly change: Change<unknown> | null
  /** `undefined` where the caller lent a lock, and so has nothing to wait for. */
  readonly lock: LockSettings | undefined
  readonly deadline: number
  readonly answer: Promise<unknown>
  resolve!: (result: unknown) => void
  reject!: (error: unknown) => void
  /** Its `onWait`, until that has been called. */
  onWait: LockOptions['onWait']
  #start!: (work: () => void) => void
  readonly #started: Promise<void>

  constructor(settings: Settings, change: Change<unknown> | null) {
    this.settings = settings
    this.change = change
    this.lock = isHandle(settings.lock) ? undefined : settingsFrom(settings.lock, false, settings.path)
    this.deadline = clock() + (this.lock?.timeout ?? Number.POSITIVE_INFINITY)
    this.onWait = this.lock?.onWait
    this.answer = new Promise((resolve, reject) => {
      this.resolve = resolve
      this.reject = reject
    })
    this.#started = new Promise<() => void>((resolve) => {
      this.#start = resolve
    }).then((work) => work())
  }

  /** Runs `work` in the caller's own async context, so that its callback sees its own AsyncLocalStorage. */
  inContext(work: () => void): Promise<void> {
    this.#start(work)
    return this.#started
  }

  /** Whether this job would take the same lock and commit in the same way as `other`. */
  canShare(other: Job): boolean {
    return (
      this.change !== null &&
      COMMIT_KEYS.every((key) => this.settings[key] === other.settings[key]) &&
      LOCK_KEYS.every((key) => this.lock?.[key] === other.lock?.[key])
    )
  }
}

const COMMIT_KEYS = ['mode', 'fsync', 'inPlace', 'maxBytes'] as const
const LOCK_KEYS = ['backend', 'lockPath', 'name', 'mode', 'label'] as const
