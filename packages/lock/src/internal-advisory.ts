// proper-lockfile's protocol, for @x/proper-lockfile. It is not public, and anything here may change.
export type { HeldDirectory, Timing } from './backends/advisory/directory.js'
export { type Disk, realDisk, type Seen } from './backends/advisory/disk.js'
export { holderOf, takeDirectory } from './backends/advisory/take.js'
