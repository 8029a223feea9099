// What passes between a test and its child processes.
import type { LockMode } from '../backend.js'

/** A child that may not use its event loop waits for a byte on this descriptor. */
export const WAKE_FD = 4

export type Request =
  | { type: 'call'; id: number; name: string; args: unknown[] }
  /** Ends the wait at the oldest checkpoint. */
  | { type: 'proceed' }
  /** Asks for an 'idle' report, which only a child with no I/O under way sends. */
  | { type: 'ping' }
  | { type: 'exit' }

/** Each is sent with the child's `locks`. */
export type Report =
  /** The answer with id 0 says that the module is loaded. */
  | { type: 'value'; id: number; value: unknown }
  | { type: 'error'; id: number; error: PackedError }
  | { type: 'checkpoint'; checkpoint: Checkpoint }
  /** Its locks have changed, and nothing else. */
  | { type: 'locks' }
  | { type: 'idle' }
  /** An error that nothing caught, which ends the child. */
  | { type: 'crash'; error: PackedError }

export interface Checkpoint {
  name: string
  sync: boolean
}

/** A lock of this package that a child holds or waits for. */
export interface LockUse {
  state: 'held' | 'awaited'
  key: string
  mode: LockMode
  permits: number | undefined
  /** On the machine's monotonic clock, which every process shares. */
  since: bigint
}

export type PackedError = Record<string, unknown> & { message: string }

/** A structured clone of an error would drop its `code`, and every other field of its own. */
export function pack(error: unknown): PackedError {
  if (!(error instanceof Error)) return { message: String(error) }
  const packed: PackedError = { name: error.name, message: error.message, stack: error.stack }
  for (const [name, value] of Object.entries(error)) {
    try {
      packed[name] = structuredClone(value)
    } catch {}
  }
  // A DOMException inherits its code.
  packed.code ??= (error as NodeJS.ErrnoException).code
  return packed
}

export function unpack({ message, stack, ...fields }: PackedError): Error {
  const error = Object.assign(new Error(message), fields)
  if (typeof stack === 'string') error.stack = stack
  return error
}
