// Start several of these. One leads, and when it ends or is killed, the one that has waited longest takes over.
import { once } from 'node:events'
import { acquire } from '@x/lock'

const target = process.argv[2] ?? 'leader'
process.stdin.resume().on('end', () => process.exit())

for (;;) {
  const onWait = () => console.log('standing by')
  const lock = await acquire(target, { timeout: Infinity, token: true, onWait })
  // Send the token with each write. A store that refuses a lower one than it has seen is safe from an old leader.
  console.log(`leading with token ${lock.token}`)
  if (!lock.signal.aborted) await once(lock.signal, 'abort')
  console.log('no longer leading')
  await lock.release()
}
