const writeFileAtomic = require('@x/atomic-file/compat')
const { mutateSync } = require('@x/atomic-json')
const { LockError, withLockSync } = require('@x/lock')

writeFileAtomic.sync('required.json', '[]')
try {
  withLockSync('required.json', () => mutateSync('required.json', () => {}))
} catch (error) {
  // Both hold only if the packages share one copy of the lock.
  console.log(typeof writeFileAtomic, error instanceof LockError, error.code)
}
