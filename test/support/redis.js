// A throwaway Redis or Valkey server on a free port of the loopback interface, from the machine's own binaries.
import { once } from 'node:events'
import { existsSync, rmSync } from 'node:fs'
import { createServer } from 'node:net'
import { delimiter, join } from 'node:path'
import { serverHome, startTethered } from './postgres.js'

/** The server's program, or `undefined` where none is installed. */
export const redisBin = (process.env.PATH ?? '')
  .split(delimiter)
  .flatMap((dir) => ['redis-server', 'valkey-server'].map((name) => join(dir, name)))
  .find(existsSync)

/** @returns {Promise<number>} */
async function freePort() {
  const probe = createServer()
  await once(probe.listen(0, '127.0.0.1'), 'listening')
  const { port } = /** @type {import('node:net').AddressInfo} */ (probe.address())
  await once(probe.close(), 'close')
  return port
}

/**
 * @typedef {object} RedisServer
 * @property {string} url
 * @property {{ REDIS_URL: string }} env The variable that leads `redis()` to it.
 * @property {(whileDown?: () => unknown) => Promise<void>} restart Kills it, and starts it with what it had saved.
 * @property {() => Promise<void>} stop Stops it, and removes its files.
 */

/**
 * @param {Record<string, string | number>} [settings] Server settings, such as `appendonly`.
 * @returns {Promise<RedisServer>}
 */
export async function startRedis(settings = {}) {
  if (!redisBin) throw new Error('Redis is not installed: apt-get install redis-server')
  const { dir, as } = serverHome()
  const port = await freePort()
  const bus = settings['cluster-enabled'] ? { 'cluster-port': await freePort() } : {}
  const all = { bind: '127.0.0.1', port, save: '', ...bus, ...settings }
  const flags = Object.entries(all).flatMap(([name, value]) => [`--${name}`, String(value)])
  const command = ['sh', '-c', 'exec "$0" "$@" >&2', redisBin, ...flags]
  const start = () => startTethered(command, as, /ready to accept connections/i, 'KILL')
  let halt = await start()
  const url = `redis://127.0.0.1:${port}`
  return {
    url,
    env: { REDIS_URL: url },
    async restart(whileDown) {
      await halt()
      await whileDown?.()
      halt = await start()
    },
    async stop() {
      await halt()
      rmSync(dir, { recursive: true, force: true, maxRetries: 5 })
    },
  }
}
