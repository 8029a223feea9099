// Only one copy of this program runs. It ends when its input does. A copy that crashes leaves no stale lock.
import { inspect, tryAcquire } from '@x/lock'

const target = process.argv[2] ?? 'app'
const lock = await tryAcquire(target, { label: 'app' })
if (lock) {
  console.log(lock.recovered ? 'running, after a crash' : 'running')
  // The lock is released when the process exits.
  process.stdin.resume()
} else {
  const [holder] = (await inspect(target)).holders
  console.log(`already running${holder ? ` as pid ${holder.pid}` : ''}`)
  process.exitCode = 1
}
