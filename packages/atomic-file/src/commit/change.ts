import type { Steps } from '@x/core'

/** New content for a file: its bytes, or steps that hand them over piece by piece. */
export type Content = Buffer | ((append: (bytes: Uint8Array) => Steps<void>) => Steps<void>)

export const KEEP = 'keep'
export const REMOVE = 'remove'

/** What is to become of a file. */
export type Change = Content | typeof KEEP | typeof REMOVE

/** What each file holds; `undefined` for a missing one. */
export type Contents = readonly (Buffer | undefined)[]

export function isSameContent(a: Buffer | undefined, b: Uint8Array | undefined): boolean {
  return a === b || (a !== undefined && b !== undefined && a.equals(b))
}
