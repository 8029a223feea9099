import { clock, drive, quietly, type Steps } from '@x/core'
import type { Address } from './address.js'
import type { Settings } from './options.js'
import { waitersOf } from './status.js'

/** How often those who join a shared hold look whether a writer is waiting for it. */
const LOOK_MS = 200
const SHORTEST_CLOSURE_MS = 1000

/**
 * Ends a thread's shared hold for a waiting writer, however its users overlap.
 *
 * A new request may be nested inside one of the users, who would then wait for itself. So the hold stays
 * open until the users from before the writer have gone; what runs inside a later user is known, where that
 * is a `withLock`, and joins by re-entry. Then the hold closes. If it still does not end, its users must be
 * waiting for those who are kept out: these are let in, and it closes again for longer.
 */
export class Drain {
  readonly #address: Address
  readonly #settings: Settings
  readonly #users: ReadonlySet<object>
  #lookedAt = clock()
  #writer: { seenAt: number; earlier: object[]; opensAt: number } | undefined

  constructor(address: Address, settings: Settings, users: ReadonlySet<object>) {
    this.#address = address
    this.#settings = settings
    this.#users = users
  }

  get isActive(): boolean {
    return this.#writer !== undefined
  }

  opensAt(): number {
    const now = clock()
    if (now - this.#lookedAt > LOOK_MS) {
      this.#lookedAt = now
      void drive(quietly(this.#look()))
    }
    const writer = this.#writer
    if (!writer) return 0
    const { earlier } = writer
    while (earlier.length > 0 && !this.#users.has(earlier.at(-1) as object)) earlier.pop()
    if (earlier.length > 0) return 0
    if (writer.opensAt <= now) writer.opensAt = now + Math.max(SHORTEST_CLOSURE_MS, 2 * (now - writer.seenAt))
    return writer.opensAt
  }

  /** Where the backend cannot tell, a writer is assumed. If there is none, the next request gets a new hold. */
  *#look(): Steps<void> {
    const { key, io } = this.#address
    const waiters = yield* waitersOf(this.#settings.backend, { key, sync: false, local: io?.local ?? false })
    if (waiters?.every(({ mode }) => mode === 'shared')) this.#writer = undefined
    else this.#writer ??= { seenAt: clock(), earlier: [...this.#users], opensAt: 0 }
  }
}
