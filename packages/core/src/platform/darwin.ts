import type { Platform } from './platform.js'
import { posix } from './posix.js'

export const darwin: Platform = {
  ...posix,
  name: 'darwin',
  // macOS numbers its file systems as they are loaded; the one that it started from is local.
  *isLocal(io, directory) {
    return (yield* io.statfs(directory)).type === (yield* io.statfs('/')).type
  },
}
