// What passes between a test and its child processes.

export type Order = { call: string; args: unknown[] } | { proceed: true }

export type Report =
  | { ready: true }
  | { value: unknown }
  | { error: PackedError }
  | { checkpoint: string }
  /** An error that nothing caught, which ends the child. */
  | { crash: PackedError }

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
