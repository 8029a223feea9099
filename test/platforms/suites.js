/** The tests of the lock's interface, which every system runs, by the start of their paths. */
export const LOCK_SUITES = ['test/lock/api', 'test/lock/lock-outs', 'test/lock/acquire/reentry']

/** The tests that the macOS simulation runs. */
export const SUITES = [
  ...LOCK_SUITES,
  'test/lock/acquire/queue',
  'test/lock/backends/takeover',
  'test/atomic-file/',
  'test/atomic-json/api',
  'test/atomic-json/lost-updates',
  'test/atomic-json/queue',
  'test/atomic-json/transaction',
  'test/atomic-json/watch',
]

/** Parts of the names of the tests that keep both cores busy for seconds. `npm run test:load` runs them. */
export const LOAD = [
  'under load',
  '1,000 waiters in one process',
  'give exactly one holder, 200 times',
  'calls on 900 files at once',
  'all fit in 256 descriptors',
  'while writers are killed at random',
  'a gigabyte passes through a stream',
  'increments async callers',
  'increments sync callers',
  'pins that race with publishes',
  'through 20 concurrent publishes',
  'a last line of 700 MB',
]

/** For each system and reason, parts of the names of tests that cannot pass there. */
export const UNLIKE = {
  win32: {
    'it deletes a file that is open, whose name then stays in use until it is closed': [
      'aborts its signal, fails assertHeld',
      'even if the locks are lost between the reads',
      'a lock deleted under a running transaction',
      "with the lock's directories deleted at any step",
      'lost the lock while it drew',
      'gets a token that was used',
      'control: a release and a new request do',
      'fails for a lock that is lost, for a backend without it',
      'is all or nothing, and says which',
      'takes a missing staged file for renamed',
      'process.exit() in a plain write',
      'process.exit() in a locked write',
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
    "only the parent of a process is known, and x-lock's holder is further up": ['refuses a nested run'],
    'a directory has no sticky bit to show that it is ours once its time has changed': [
      'a file may come and go inside it',
    ],
    "for the same lack, a dead holder's directory stays until it is stale": ["'advisory', with {"],
    'it reaches for a unix socket': ['takes its package as "pg"', 'can be bundled, with or without pg'],
  },
  wine: {
    "it runs esbuild or tsc, and the checkout has only Linux's builds": [
      'can be bundled, with or without',
      'with no node_modules, it still edits',
      'bytes to a minified bundle',
      "a TypeScript worker runs under the parent's",
      'no source outside the seam',
      ') y() is found',
      '= process is found',
      "('/proc/locks') is found",
      'types follow from a schema',
      'every code sample type-checks',
    ],
    'Node cannot open a TCP connection under Wine 8': [
      'refresh a single-use token',
      'all ten ask and nine are left',
    ],
    "it counts memory or modules, and Wine's or the preload's come on top": [
      'a gigabyte passes through a stream',
      'nothing is loaded until a lock is taken',
    ],
    "Wine's mkdir gives EEXIST for a directory that is being deleted, so at times nobody gets the lock": [
      'among our own processes a stale lock goes to exactly one',
    ],
    'Vitest cannot resolve its computed imports there': ['each entry point exports the listed'],
  },
  darwin: {
    'only /proc shows that a waiter is stopped; here it is passed over after a second': [
      'stopped: the very next attempt gets in',
    ],
    "it forges what Linux goes by, and the kernel's lock gives that away": [
      'trusts its tickets stalls behind one that was killed',
      'is dead if it is from before this boot',
      'from another namespace goes by its lease',
    ],
    'it needs a namespace, a mount or the socket that only Linux has': [
      'a publish makes room where a killed build',
      'a build in another container',
      'leaves out of a release what a lock keeps',
    ],
    'only /proc tells the limit on descriptors': ['leave descriptors to their callbacks'],
    'it simulates another system': ['on Windows'],
    'the mode does not show an ACL there': [
      'an ACL is ',
      'an ACL that',
      'an ACL of the',
      'an ACL still',
      'an ACL costs',
    ],
  },
  simulatedMacos: {
    "GNU's cp -p, unlike macOS's, copies no extended attributes": ['keeps an ACL and extended attributes'],
  },
}

/** The pattern for the names of all tests but these. Says which they are. */
export function skipping(...lists) {
  const reasons = lists.flatMap(Object.entries)
  for (const [reason, names] of reasons) for (const name of names) console.log(`skipped "${name}": ${reason}`)
  const literal = (name) => name.replace(/[^\w ]/g, '\\$&')
  return `^(?!.*(${reasons.flatMap(([, names]) => names.map(literal)).join('|')}))`
}
