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

interface DenoGlobal {
  Deno?: { permissions: { querySync(permission: object): { state: string } } }
}

/** Deno would stop at a terminal to ask for a permission that it was not given. */
export function isGranted(permission: { name: string; kind?: string; variable?: string }): boolean {
  const { Deno } = globalThis as DenoGlobal
  return !Deno || probe(() => Deno.permissions.querySync(permission).state) === 'granted'
}

/** The effective user id; `undefined` where there is none, or we may not know it. */
export function euid(): number | undefined {
  try {
    return isGranted({ name: 'sys', kind: 'uid' }) ? process.geteuid?.() : undefined
  } catch {
    return undefined
  }
}

/** An environment variable; `undefined` if it is not set, or we may not read it. */
export function variable(name: string): string | undefined {
  return isGranted({ name: 'env', variable: name }) ? process.env[name] : undefined
}
