import type { Platform } from './platform.js'

/** What Linux and macOS have in common, and all that is assumed of any other Unix. */
export const posix: Platform = {
  name: process.platform,
  isPassing: () => false,
  replacesOpenFiles: true,
  syncsDirectories: true,
  switchesLinks: true,
  resolvesDotsBySpelling: false,
  hasSignals: true,
  hasLockTable: false,
  // biome-ignore lint/correctness/useYield: other systems ask the disk
  *isLocal() {
    return false
  },
  identify: () => undefined,
}
