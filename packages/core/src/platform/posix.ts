import type { Platform } from './platform.js'

/** What Linux and macOS have in common, and all that is assumed of any other Unix. */
export const posix: Platform = {
  name: process.platform,
  // biome-ignore lint/correctness/useYield: other systems ask the disk
  *isLocal() {
    return false
  },
  isPassing: () => false,
  evict: (io, path) => io.unlink(path),
  replacesOpenFiles: true,
  syncsDirectories: true,
  switchesLinks: true,
  watchesDirectoryItself: false,
  descriptors: /^\/(dev|proc\/\d+(\/task\/\d+)?)\/fd$/,
  resolvesDotsBySpelling: false,
  foldsNames: false,
  hasStableDevices: true,
  hasSignals: true,
  hasOnePidSpace: false,
  ancestors: () => [process.ppid],
  holdFlags: 0,
}
