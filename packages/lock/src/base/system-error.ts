/** An error in the system's own terms, for a condition that we noticed before the system could. */
export function systemError(code: string, path: string, problem: string): NodeJS.ErrnoException {
  return Object.assign(new Error(`${code}: ${path} ${problem}`), { code, path })
}

/** Adds what to do next to a system error, which keeps its code. */
export function explain(error: unknown, advice: string): unknown {
  if (error instanceof Error) error.message += `. ${advice}`
  return error
}
