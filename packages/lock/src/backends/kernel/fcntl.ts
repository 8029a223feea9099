import { kernelLocks } from '@x/core'
import { LockError } from '../../errors.js'
import { expectFunctions, lazily } from '../dependency.js'
import { Content } from './content.js'
import type { Kernel } from './kernel.js'

interface Extensions {
  tryLock(fd: number, options: { shared: boolean }): boolean
  tryDowngradeLock(fd: number): boolean
  unlock(fd: number): void
}

const extensions = /* @__PURE__ */ lazily<Kernel>({
  backend: 'fcntl',
  names: ['fs-native-extensions'],
  range: '1.5.1',
  option: 'fsNativeExtensions',
  instead: 'flock() or lockfile()',
  checkVersion(major, minor) {
    if ((major > 1 || minor > 5) && Number.parseInt(process.versions.node, 10) < 22) {
      throw new Error(
        `version ${major}.${minor} is installed, and from 1.6 on it crashes Node 20 as it loads`,
      )
    }
  },
  adapt(module) {
    const addon = expectFunctions<Extensions>(module, 'tryLock', 'tryDowngradeLock', 'unlock')
    return {
      name: 'fcntl',
      content: new Content('fcntl'),
      mustWrite: kernelLocks().hasRecordLocks ?? false,
      alwaysRecords: true,
      tryLock: ({ fd }, mode) => addon.tryLock(fd, { shared: mode === 'shared' }),
      downgrade: ({ fd }) => addon.tryDowngradeLock(fd),
      unlock: ({ fd }) => addon.unlock(fd),
    }
  },
})

export function loadFcntl(path: string, given: object | undefined): Kernel {
  if (!process.versions.deno) return extensions(path, given)
  const message =
    'The fcntl backend cannot run on Deno, which lacks a function that fs-native-extensions calls. Use lockfile() in every process.'
  throw new LockError('ELOCKBACKEND', path, message)
}
