import { shared } from '@x/core'
import type { Backend, LockMode } from '../backend.js'
import type { Hold } from './hold.js'
import type { Waiter } from './waiter.js'

type Lines = Map<string, Line>
let all: { byName: Map<string, Lines>; byObject: WeakMap<Backend, Lines> } | undefined

/** Backends with files are told apart by name; any other might reach a different server each time. */
export function linesOf(backend: Backend): Lines {
  all ??= shared('lock lines', () => ({ byName: new Map(), byObject: new WeakMap() }))
  const { files } = backend.supports
  let lines = files ? all.byName.get(backend.name) : all.byObject.get(backend)
  if (lines) return lines
  lines = new Map()
  if (files) all.byName.set(backend.name, lines)
  else all.byObject.set(backend, lines)
  return lines
}

/**
 * This thread's holders of one lock, and its async waiters in call order. Only the first of those deals
 * with other processes, so any number of them cost one ticket and one watcher. All copies of this package
 * use the same lines, and so each other's members.
 */
export class Line {
  readonly holds = new Set<Hold>()
  /** Whether a first waiter has found the lock busy. Until then, those behind it are not yet waiting. */
  isBlocked = false
  readonly #waiters = new Set<Waiter>()
  readonly #lines: Lines
  readonly #key: string

  private constructor(lines: Lines, key: string) {
    this.#lines = lines
    this.#key = key
  }

  /** It is kept only while it has a holder or a waiter, so enter it before waiting for anything. */
  static of(backend: Backend, key: string): Line {
    const lines = linesOf(backend)
    return lines.get(key) ?? new Line(lines, key)
  }

  get first(): Waiter | undefined {
    return this.#waiters.values().next().value
  }

  /** The shared hold that a new shared request in this thread joins. */
  get share(): Hold | undefined {
    return [...this.holds].findLast((hold) => hold.isJoinable)
  }

  /** Whether this thread alone keeps the request out. */
  excludes({ mode, permits }: { mode: LockMode; permits?: number | undefined }): boolean {
    let taken = 0
    for (const hold of this.holds) {
      if (hold.loss) continue
      if (mode === 'exclusive' || hold.mode === 'exclusive') return true
      if (permits && hold.permits === permits && ++taken >= permits) return true
    }
    return false
  }

  enter(waiter: Waiter): void {
    this.#waiters.add(waiter)
    this.#lines.set(this.#key, this)
  }

  block(): void {
    if (this.isBlocked) return
    this.isBlocked = true
    const { first } = this
    for (const waiter of this.#waiters) if (waiter !== first) waiter.wake()
  }

  leave(waiter: Waiter): void {
    const wasFirst = this.first === waiter
    this.#waiters.delete(waiter)
    if (this.#waiters.size === 0) this.isBlocked = false
    if (wasFirst) this.advance()
  }

  add(hold: Hold): void {
    this.holds.add(hold)
    this.#lines.set(this.#key, this)
  }

  drop(hold: Hold): void {
    this.holds.delete(hold)
    this.advance()
  }

  /** Has the first waiter look again. */
  advance(): void {
    if (this.#waiters.size > 0) this.first?.wake()
    else if (this.holds.size === 0) this.#lines.delete(this.#key)
  }
}
