import { withLock } from '@x/lock'
import { fcntl } from '@x/lock/fcntl'

withLock('optional', () => 'held', { backend: fcntl() }).then(console.log, (error) =>
  console.log(error.code, error.message),
)
