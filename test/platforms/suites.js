/** The library's own tests, by the start of their paths. */
export const SUITES = [
  'packages/lock/',
  'packages/atomic-file/',
  'packages/atomic-json/test/api',
  'packages/atomic-json/test/queue',
  'packages/atomic-json/test/transaction',
  'packages/atomic-json/test/watch',
  'test/lock-queue',
  'test/lock-takeover',
  'test/lost-updates',
  'test/transaction-recovery',
]

/** For each reason, parts of the names of tests that cannot pass there. */
export const UNLIKE_WINDOWS = {}

export const UNLIKE_MACOS = {}

/** Vitest's arguments for leaving these tests out. Says which they are. */
export function skipping(reasons) {
  for (const [reason, names] of Object.entries(reasons))
    for (const name of names) console.log(`skipped "${name}": ${reason}`)
  const names = Object.values(reasons).flat()
  const literal = (name) => name.replace(/[^\w ]/g, '\\$&')
  return names.length > 0 ? ['-t', `^(?!.*(${names.map(literal).join('|')}))`] : []
}
