import { checkOptions } from '@x/core'
import type { Backend } from './backend.js'
import { aModule } from './backends/dependency.js'
import { kernelBackend } from './backends/kernel/backend.js'
import { loadFcntl } from './backends/kernel/fcntl.js'

export interface FcntlOptions {
  /** The `fs-native-extensions` package, for a bundle, where it cannot be looked up. */
  fsNativeExtensions?: object | undefined
}

/**
 * Locks with a POSIX record lock that belongs to one descriptor, and so excludes lockf(3). On macOS it is
 * flock(2), and on Windows LockFileEx. Needs `fs-native-extensions`; safe in worker threads.
 */
export function fcntl(options?: FcntlOptions): Backend {
  checkOptions(options, { fsNativeExtensions: aModule })
  return kernelBackend('fcntl', (path) => loadFcntl(path, options?.fsNativeExtensions))
}
