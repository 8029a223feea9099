const writeFileAtomic = require('@x/atomic-file/compat')
const { mutateSync } = require('@x/atomic-json')
const { LockError, withLockSync } = require('@x/lock')

writeFileAtomic.sync('required.json', '[]')
try {
  withLockSync('required.json', () => mutateSync('required.json', () => {}))
} catch (error) {
  // Both hold only if each package's copy of the lock knows of the other's.
  console.log(typeof writeFileAtomic, error instanceof LockError, error.code)
}
