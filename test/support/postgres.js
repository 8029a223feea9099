// A throwaway PostgreSQL server on a private socket, from the machine's own binaries. It opens no TCP port.
import { spawn, spawnSync } from 'node:child_process'
import { once } from 'node:events'
import { chownSync, existsSync, mkdtempSync, readdirSync, realpathSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { delimiter, join } from 'node:path'

const DEBIAN = '/usr/lib/postgresql'
const PORT = '5432'

/** The directory of `initdb` and `postgres`, or `undefined` where they are not installed, and on Windows. */
export const postgresBin = [
  ...(existsSync(DEBIAN) ? readdirSync(DEBIAN) : [])
    .sort((a, b) => Number(b) - Number(a))
    .map((version) => join(DEBIAN, version, 'bin')),
  ...(process.env.PATH ?? '').split(delimiter),
].find(
  (dir) =>
    process.platform !== 'win32' && existsSync(join(dir, 'initdb')) && existsSync(join(dir, 'postgres')),
)

/**
 * A new private directory, and the spawn options of the user who owns it: PostgreSQL will not run as root.
 * @returns {{ dir: string, as: { cwd: string, env: NodeJS.ProcessEnv, uid?: number, gid?: number } }}
 */
export function serverHome() {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), 'x-pg-')))
  const as = { cwd: dir, env: { PATH: process.env.PATH, LC_ALL: 'C' } }
  if (process.getuid?.() !== 0) return { dir, as }
  /** @param {string} flag */
  const id = (flag) => Number(spawnSync('id', [flag, 'nobody'], { encoding: 'utf8' }).stdout)
  const [uid, gid] = [id('-u'), id('-g')]
  chownSync(dir, uid, gid)
  return { dir, as: { ...as, uid, gid } }
}

/** Stops the server when its standard input closes, so that it does not outlive a caller that is killed. */
const TETHER = 'exec 3<&0; (read -r _ <&3; kill -"$0" $$) >/dev/null 2>&1 & exec "$@"'

/**
 * Starts a server, and resolves to the function that stops it once its log shows `ready`.
 * @param {string[]} command
 * @param {ReturnType<typeof serverHome>['as']} as
 * @param {RegExp} ready
 * @param {'INT' | 'KILL'} signal What stops it without waiting for its clients.
 * @returns {Promise<() => Promise<void>>}
 */
export async function startTethered(command, as, ready, signal) {
  const child = spawn('sh', ['-c', TETHER, signal, ...command], { ...as, stdio: ['pipe', 'ignore', 'pipe'] })
  const exited = once(child, 'exit')
  let log = ''
  await new Promise((resolve, reject) => {
    /** @param {Buffer} chunk */
    const read = (chunk) => {
      log += chunk
      if (!ready.test(log)) return
      child.stderr.off('data', read).resume()
      resolve(undefined)
    }
    child.stderr.on('data', read)
    exited.then(() => reject(new Error(`${command[0]} did not start:\n${log}`)), reject)
  })
  return async () => {
    child.stdin.end()
    await exited
  }
}

/**
 * @typedef {object} PostgresServer
 * @property {string} dir The directory of its socket. Its data is in `data` below that.
 * @property {string} connectionString For the superuser `postgres`, who needs no password.
 * @property {Record<string, string>} env The PG* variables that lead `postgres()` to it.
 * @property {(whileDown?: () => unknown) => Promise<void>} restart Ends every session, and starts it again.
 * @property {() => Promise<void>} stop Stops it, and removes its files.
 */

/**
 * @param {Record<string, string | number>} [settings] Server settings, such as `max_connections`.
 * @returns {Promise<PostgresServer>}
 */
export async function startPostgres(settings = {}) {
  if (!postgresBin) throw new Error('PostgreSQL is not installed: apt-get install postgresql')
  const { dir, as } = serverHome()
  const data = join(dir, 'data')
  const remove = () => rmSync(dir, { recursive: true, force: true, maxRetries: 5 })
  const all = { listen_addresses: '', unix_socket_directories: dir, port: PORT, fsync: 'off', ...settings }
  const flags = Object.entries(all).flatMap(([name, value]) => ['-c', `${name}=${value}`])
  const command = [join(postgresBin, 'postgres'), '-D', data, ...flags]
  const start = () => startTethered(command, as, /ready to accept (read.only )?connections/, 'INT')

  /** @type {() => Promise<void>} */
  let halt
  try {
    const options = ['-D', data, '-U', 'postgres', '-A', 'trust', '-E', 'UTF8', '--no-sync']
    const init = spawnSync(join(postgresBin, 'initdb'), options, { ...as, encoding: 'utf8' })
    if (init.status !== 0) throw new Error(`initdb failed: ${init.error ?? init.stderr}`)
    halt = await start()
  } catch (error) {
    remove()
    throw error
  }
  return {
    dir,
    connectionString: `postgres://postgres@${encodeURIComponent(dir)}:${PORT}/postgres`,
    env: { PGHOST: dir, PGPORT: PORT, PGUSER: 'postgres', PGDATABASE: 'postgres', PGSSLMODE: 'disable' },
    async restart(whileDown) {
      await halt()
      await whileDown?.()
      halt = await start()
    },
    async stop() {
      await halt()
      remove()
    },
  }
}
