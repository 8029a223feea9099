import { checkOptions } from '@x/core'
import type { Backend } from './backend.js'
import { aModule } from './backends/dependency.js'
import { kernelBackend } from './backends/kernel/backend.js'
import { loadFlock } from './backends/kernel/flock.js'

export interface FlockOptions {
  /** The `fs-ext` package, for a bundle, where it cannot be looked up. */
  fsExt?: object | undefined
}

/**
 * Locks with flock(2), and so excludes flock(1) and Python's filelock. Needs `fs-ext` and the main thread,
 * except on macOS, and on Linux with a Node that has `node:ffi`.
 */
export function flock(options?: FlockOptions): Backend {
  checkOptions(options, { fsExt: aModule })
  return kernelBackend('flock', (path) => loadFlock(path, options?.fsExt))
}
