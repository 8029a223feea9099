const WINDOWS = 'test/platforms/main.windows.ts'
const MACOS = 'test/core/platforms.test.ts'

/**
 * For each member in which a system differs from plain POSIX, a test that fails without it: its file, and part
 * of its name. `npm run test:platforms -- branches` takes each member away in turn, and expects that failure.
 */
export const BRANCHES = {
  linux: {
    isLocal: ['test/core/event-loop.test.ts', 'make only quick operations'],
    watchesDirectoryItself: ['test/lock/backends/kernel.test.ts', 'fcntl a release wakes'],
    copyAttributes: ['test/atomic-file/commit/other-programs.test.ts', 'keeps an ACL'],
    copyAcl: ['test/atomic-file/commit/access.test.ts', 'is not given to the group'],
    descriptorLimit: ['test/atomic-file/queue/queue.test.ts', 'leave descriptors to their callbacks'],
    ancestors: ['test/lock/cli/upkeep.test.ts', 'refuses a nested run'],
    identify: ['test/lock/acquire/queue.test.ts', 'killed: the very next attempt'],
    describe: ['test/lock/acquire/queue.test.ts', 'stopped: the very next attempt'],
    isHeld: ['test/lock/side/owners-proof.test.ts', 'is stale in a copy of our own lock'],
    pathOf: ['test/lock/side/owners-proof.test.ts', 'tryAcquire leaves a paused'],
  },
  darwin: {
    isLocal: [MACOS, 'a paused exclusive holder is kept'],
    copyAttributes: [MACOS, 'preserve'],
    foldsNames: [MACOS, 'two spellings'],
    hasOnePidSpace: [MACOS, 'a killed waiter'],
    holdFlags: [MACOS, 'a paused exclusive holder is kept'],
    isHeld: [MACOS, 'a paused shared holder is kept'],
  },
  win32: {
    isLocal: [WINDOWS, 'a release wakes'],
    isPassing: [WINDOWS, 'with EBUSY is waited out'],
    evict: [WINDOWS, 'either stops the writer'],
    replacesOpenFiles: [WINDOWS, 'with EBUSY is waited out'],
    syncsDirectories: [WINDOWS, 'the commands work'],
    switchesLinks: ['test/platforms/releases.windows.ts', 'a directory is published'],
    resolvesDotsBySpelling: [WINDOWS, 'the commands work'],
    foldsNames: [WINDOWS, 'spell one lock'],
    hasStableDevices: [WINDOWS, 'the commands work'],
    hasSignals: [WINDOWS, 'a pause is refused'],
    hasOnePidSpace: [WINDOWS, 'a killed writer'],
    isHeld: [WINDOWS, 'shared holder is not robbed'],
  },
}
