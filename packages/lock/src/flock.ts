import { codeOf, platform } from '@x/core'
import type { Backend } from './backend.js'
import { expectFunctions, lazily } from './backends/dependency.js'
import { kernelBackend } from './backends/kernel/backend.js'
import type { Kernel } from './backends/kernel/kernel.js'
import { LockError } from './errors.js'

interface FsExt {
  flockSync(fd: number, operation: 'shnb' | 'exnb' | 'un'): void
}

const load = lazily<Kernel>({
  backend: 'flock',
  name: 'fs-ext',
  range: '2',
  instead: 'fcntl() or lockfile(), which need no compiler',
  load(file, require) {
    const { flockSync } = expectFunctions<FsExt>(require(file), 'flockSync')
    return {
      name: 'flock',
      mustWrite: false,
      // Linux itself lists the pids of flock(2)'s holders.
      alwaysSigns: !platform().hasLockTable,
      // A blocking call would take a thread of the pool, and could not be called off.
      tryLock(fd, mode) {
        try {
          flockSync(fd, mode === 'shared' ? 'shnb' : 'exnb')
          return true
        } catch (error) {
          if (codeOf(error) === 'EAGAIN' || codeOf(error) === 'EWOULDBLOCK') return false
          // fs-ext has no name for Windows' number for EWOULDBLOCK.
          if (!platform().hasSignals && (error as NodeJS.ErrnoException).errno === 140) return false
          throw error
        }
      },
      unlock: (fd) => flockSync(fd, 'un'),
    }
  },
})

let isMainThread: boolean | undefined

/** Locks with flock(2), and so excludes flock(1) and Python's filelock. Needs `fs-ext`, and the main thread. */
export function flock(): Backend {
  return kernelBackend('flock', (path) => {
    isMainThread ??= process.getBuiltinModule('node:worker_threads').isMainThread
    if (isMainThread) return load(path)
    const message =
      'The flock backend cannot run in a worker thread, where fs-ext can crash the process. Lock on the main thread, or use fcntl() or lockfile() in every process.'
    throw new LockError('ELOCKBACKEND', path, message)
  })
}
