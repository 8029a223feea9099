import { AtomicError } from '@x/core'

export type TestingErrorCode =
  'EBACKENDCHECK' | 'ERACEEXIT' | 'ERACETIMEOUT' | 'ERACEORDER' | 'ERACELIMIT' | 'ERACEUNSEEN' | 'ENOTSUP'

/** `path` is the module that was being run, where that is known. */
export function testingError(
  code: TestingErrorCode,
  message: string,
  { path = '', cause, ...fields }: { path?: string; cause?: unknown; [field: string]: unknown } = {},
): AtomicError<TestingErrorCode> {
  return Object.assign(new AtomicError(code, path, message, cause ? { cause } : {}), fields)
}
