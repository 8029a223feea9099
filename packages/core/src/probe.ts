// Questions that the work can do without. Deno and Node's permission model refuse many of them.
import { codeOf } from './errors.js'

/** Whether the runtime, and not the system, refused. Deno's errors have a name and no code. */
export function isRefusal(error: unknown): boolean {
  return (
    codeOf(error) === 'ERR_ACCESS_DENIED' || /^(NotCapable|PermissionDenied)$/.test((error as Error)?.name)
  )
}

/** The answer, or `undefined` if asking fails for any reason. */
export function probe<T>(ask: () => T): T | undefined {
  try {
    return ask()
  } catch {
    return undefined
  }
}

/** The effective user id; `undefined` where there is none, or we may not know it. */
export function euid(): number | undefined {
  return probe(() => process.geteuid?.())
}
