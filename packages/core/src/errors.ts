/** The system's own codes, such as `ENOENT`, Node's, and ours. Each subclass lists those that it has. */
export type ErrorCode = `E${Uppercase<string>}`

/** Another copy of this package has classes of its own, so an error is known by this mark: its name. */
const BRAND = Symbol.for('@x/error')

/**
 * Every error that comes from these packages is an instance of this: our own, a `TypeError` for a bad
 * argument, and the system's for a call of ours that failed.
 */
export class AtomicError<Code extends ErrorCode = ErrorCode> extends Error {
  /** Spelled out in each subclass, since a minifier renames classes. */
  protected static get kind(): string {
    return 'AtomicError'
  }

  readonly code: Code
  /** The file or lock that it is about. */
  readonly path: string
  /** Set if the change was made in spite of this error, or the disk cannot tell whether it was. */
  declare readonly committed?: true | 'unknown'

  constructor(code: Code, path: string, message: string, options?: { cause?: unknown }) {
    super(message, options)
    this.name = new.target.kind
    this.code = code
    this.path = path
    Object.defineProperty(this, BRAND, { value: this.name })
  }

  // biome-ignore-start lint/complexity/noThisInStatic: `this` is the subclass that was asked about
  static override [Symbol.hasInstance](value: unknown): boolean {
    if (!Object.hasOwn(this, 'kind')) return super[Symbol.hasInstance](value)
    const brand = brandOf(value)
    return brand !== undefined && (this === AtomicError || brand === this.kind)
  }
  // biome-ignore-end lint/complexity/noThisInStatic: as above
}

function brandOf(value: unknown): unknown {
  return (value as { [BRAND]?: string } | undefined)?.[BRAND]
}

/** Makes an error of another class count as an `AtomicError`. */
export function adopt<Failure>(error: Failure): Failure {
  Reflect.defineProperty(Object(error), BRAND, { value: 'AtomicError' })
  return error
}

export function codeOf(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code
}

/** Node has no name for some errors, such as NFS's ESTALE and a quota's EDQUOT. This gives them the system's. */
export function named(error: unknown): unknown {
  const failure = error as NodeJS.ErrnoException | undefined
  const unknown = failure?.code
  if (!failure || !unknown?.startsWith?.('Unknown system error')) return error
  const { errno } = process.getBuiltinModule('node:os').constants
  const [code = unknown] = Object.entries(errno).find(([, number]) => -number === failure.errno) ?? []
  return Object.assign(failure, { code, message: failure.message.replace(`${unknown}: ${unknown}`, code) })
}

/** An error in the system's own terms, for a condition that we noticed before the system could. */
export function systemError(code: ErrorCode, path: string, problem: string): AtomicError {
  return new AtomicError(code, path, `${code}: ${path} ${problem}`)
}

export function badArgument(message: string, path?: string): TypeError {
  return adopt(Object.assign(new TypeError(message), { code: 'ERR_INVALID_ARG_VALUE', path }))
}

/** For what a user's callback or backend gave back. */
export function badReturn(message: string, path?: string): TypeError {
  return adopt(Object.assign(new TypeError(message), { code: 'ERR_INVALID_RETURN_VALUE', path }))
}

/** Adds what to do next to a system error, which keeps its code. */
export function explain(error: unknown, advice: string): unknown {
  if (error instanceof AtomicError) error.message = `${error.message.replace(/\.$/, '')}. ${advice}`
  return error
}

const traced = new WeakSet<object>()

/**
 * Gives an error of ours the stack of whoever called `entry`; its own shows only our frames. One that
 * passes through an outer call, from inside a callback, keeps the inner caller's.
 */
export function traceToCaller(error: unknown, entry: (...args: never[]) => unknown): unknown {
  if (error instanceof AtomicError && !traced.has(error)) {
    traced.add(error)
    Error.captureStackTrace(error, entry)
  }
  return error
}
