import { withLock } from '@x/lock'
import { fcntl } from '@x/lock/fcntl'
import { flock } from '@x/lock/flock'

async function main() {
  for (const [name, backend] of Object.entries({ fcntl, flock })) {
    try {
      console.log(name, await withLock(name, () => 'held', { backend: backend() }))
    } catch (error) {
      console.log(name, error.code, error.message)
    }
  }
}
main()
