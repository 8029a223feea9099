// A lock is a listening socket in Linux's abstract namespace. The kernel gives a name to one process
// at a time, and takes it back when that process ends.
import { createHash } from 'node:crypto'
import { once } from 'node:events'
import { createServer } from 'node:net'

/** @type {import('@x/lock').Backend} */
export default {
  name: 'socket',
  supports: { files: false, shared: false, sync: false },
  async attempt({ key }) {
    const server = createServer((connection) => connection.destroy()).unref()
    try {
      await once(server.listen(`\0${createHash('sha256').update(key).digest('hex')}`), 'listening')
    } catch (error) {
      if (error.code === 'EADDRINUSE') return null
      throw error
    }
    return { release: () => new Promise((resolve) => server.close(() => resolve())) }
  },
}
