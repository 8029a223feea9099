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
export const UNLIKE_WINDOWS = {
  'it deletes a lock file that is open, whose name then stays in use until it is closed': [
    'aborts its signal, fails assertHeld',
    'even if the locks are lost between the reads',
    'a lock deleted under a running transaction',
  ],
  'it keeps the file open, and an open file cannot be replaced': [
    'leaves an open reader its old version',
    'waits for the write that follows a truncation',
    'came between two steps of a look',
  ],
  'the naive version fails with EPERM before it can lose anything': [
    'see that it is stale, remove it, create it',
    'in one Promise.all control',
    '100 increments control',
  ],
  'Windows gives ENOENT for ENOTDIR': ['reports a file where a parent should be'],
  'it counts on calls that are not made there: statfs, or the flush of a directory': [
    'while we release, on a network disk',
    'destroyed at any operation before the rename',
  ],
}

export const UNLIKE_MACOS = {
  'only /proc shows that a waiter is stopped; here it is passed over after a second': [
    'stopped: the very next attempt gets in',
  ],
  "it forges what Linux goes by, and the kernel's lock gives that away": [
    'trusts its tickets stalls behind one that was killed',
    'is dead if it is from before this boot',
    'from another namespace goes by its lease',
  ],
  'it simulates another system': ['on Windows'],
  'only Linux flushes a whole disk at once': ['takes one flush of the disk'],
  "GNU's cp -p, unlike macOS's, copies no extended attributes": ['keeps an ACL and extended attributes'],
}

/** Vitest's arguments for leaving these tests out. Says which they are. */
export function skipping(reasons) {
  for (const [reason, names] of Object.entries(reasons))
    for (const name of names) console.log(`skipped "${name}": ${reason}`)
  const names = Object.values(reasons).flat()
  const literal = (name) => name.replace(/[^\w ]/g, '\\$&')
  return names.length > 0 ? ['-t', `^(?!.*(${names.map(literal).join('|')}))`] : []
}
