/** What a sticky pattern matches at `offset`, or the empty string. */
export function matchAt(sticky: RegExp, text: string, offset: number): string {
  return text.slice(offset, matchEnd(sticky, text, offset))
}

/** The end of a sticky pattern's match at `offset`, or `offset` itself if there is none. */
export function matchEnd(sticky: RegExp, text: string, offset: number): number {
  sticky.lastIndex = offset
  return sticky.test(text) ? sticky.lastIndex : offset
}
