import type { Backend } from '../backend.js'
import type { Hold } from './hold.js'
import type { Settings } from './options.js'
import type { Waiter } from './waiter.js'

/** Backends with files are told apart by name; any other might reach a different server each time. */
const ofFiles = new Map<string, Map<string, Line>>()
const ofOthers = new WeakMap<Backend, Map<string, Line>>()

/**
 * This thread's holders of one lock, and its async waiters in call order. Only the first of those deals
 * with other processes, so any number of them cost one ticket and one watcher.
 */
export class Line {
  readonly holds = new Set<Hold>()
  private readonly waiters = new Set<Waiter>()
  /** Whether a first waiter has found the lock busy. Until then, those behind it are not yet waiting. */
  blocked = false

  private constructor(
    private readonly lines: Map<string, Line>,
    private readonly key: string,
  ) {}

  /** It is kept only while it has a holder or a waiter, so enter it before waiting for anything. */
  static of(backend: Backend, key: string): Line {
    const { files } = backend.supports
    let lines = files ? ofFiles.get(backend.name) : ofOthers.get(backend)
    if (!lines) {
      lines = new Map()
      if (files) ofFiles.set(backend.name, lines)
      else ofOthers.set(backend, lines)
    }
    return lines.get(key) ?? new Line(lines, key)
  }

  get first(): Waiter | undefined {
    return this.waiters.values().next().value
  }

  /** The shared hold that a new shared request in this thread joins. */
  get share(): Hold | undefined {
    for (const hold of this.holds) if (hold.isJoinable) return hold
    return undefined
  }

  /** Whether this thread alone keeps the request out. */
  excludes({ mode, permits }: Settings): boolean {
    const held = [...this.holds].filter((hold) => !hold.loss)
    if (held.some((hold) => mode === 'exclusive' || hold.mode === 'exclusive')) return true
    return permits !== undefined && held.filter((hold) => hold.permits === permits).length >= permits
  }

  enter(waiter: Waiter): void {
    this.waiters.add(waiter)
    this.lines.set(this.key, this)
  }

  block(): void {
    if (this.blocked) return
    this.blocked = true
    const { first } = this
    for (const waiter of this.waiters) if (waiter !== first) waiter.wake()
  }

  leave(waiter: Waiter): void {
    const wasFirst = this.first === waiter
    this.waiters.delete(waiter)
    if (this.waiters.size === 0) this.blocked = false
    if (wasFirst) this.advance()
  }

  add(hold: Hold): void {
    this.holds.add(hold)
    this.lines.set(this.key, this)
  }

  drop(hold: Hold): void {
    this.holds.delete(hold)
    this.advance()
  }

  private advance(): void {
    this.first?.wake()
    if (this.waiters.size === 0 && this.holds.size === 0) this.lines.delete(this.key)
  }
}
