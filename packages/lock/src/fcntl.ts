import { codeOf, fs, paths, platform } from '@x/core'
import type { Backend } from './backend.js'
import { expectFunctions, lazily } from './backends/dependency.js'
import { kernelBackend } from './backends/kernel/backend.js'
import type { Kernel } from './backends/kernel/kernel.js'

interface Extensions {
  tryLock(fd: number, options: { shared: boolean }): boolean
  unlock(fd: number): void
}

const load = lazily<Kernel>({
  backend: 'fcntl',
  name: 'fs-native-extensions',
  range: '1.5.1',
  instead: 'flock() or lockfile()',
  load(file, require) {
    refuseCrashingVersion(file)
    const { tryLock, unlock } = expectFunctions<Extensions>(require(file), 'tryLock', 'unlock')
    return {
      name: 'fcntl',
      mustWrite: platform().hasLockTable,
      alwaysSigns: true,
      tryLock(fd, mode) {
        try {
          return tryLock(fd, { shared: mode === 'shared' })
        } catch (error) {
          // POSIX allows EACCES for a lock that is held, and Windows gives EBUSY.
          if (codeOf(error) === 'EACCES' || codeOf(error) === 'EBUSY') return false
          throw error
        }
      },
      unlock: (fd) => unlock(fd),
    }
  },
})

/** A crash while loading cannot be caught, so no later version is tried either. */
function refuseCrashingVersion(main: string): void {
  const { version } = JSON.parse(fs.readFileSync(paths.join(paths.dirname(main), 'package.json'), 'utf8'))
  if (!/^1\.[0-5]\./.test(version)) {
    throw new Error(`version ${version} is installed, and 1.6.0 crashes Node 20 as it loads`)
  }
}

/**
 * Locks with a POSIX record lock that belongs to one descriptor, and so excludes lockf(3). On macOS it is
 * flock(2), and on Windows LockFileEx. Needs `fs-native-extensions`; safe in worker threads.
 */
export function fcntl(): Backend {
  return kernelBackend('fcntl', load)
}
