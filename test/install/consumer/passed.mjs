// A backend that is given its package, so that a bundler takes that in. The server's socket does not exist.
import { withLock } from '@x/lock'
import { postgres } from '@x/lock/postgres'
import pg from 'pg'

const backend = postgres({ pg, connectionString: `postgres:///none?host=${process.cwd()}` })
withLock('job', () => {}, { backend }).catch(({ message }) => console.log(message))
