// A throwaway Redis or Valkey server on a free port of the loopback interface, from the machine's own binaries.
import { once } from 'node:events'
import { chmodSync, existsSync, rmSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:net'
import { delimiter, join } from 'node:path'
import { serverHome, startTethered } from './postgres.js'

/** @param {string} name */
const onPath = (name) =>
  (process.env.PATH ?? '')
    .split(delimiter)
    .map((dir) => join(dir, name))
    .find(existsSync)

/** Each server's program, or `undefined` where it is not installed. Valkey can stand in for Redis. */
export const valkeyBin = onPath('valkey-server')
export const redisBin = onPath('redis-server') ?? valkeyBin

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
 * @property {number} port
 * @property {{ REDIS_URL: string }} env The variable that leads `redis()` to it.
 * @property {(whileDown?: () => unknown) => Promise<void>} restart Kills it, and starts it with what it had saved.
 * @property {() => Promise<void>} stop Stops it, and removes its files.
 */

/**
 * @param {Record<string, string | number>} [settings] Server settings, such as `appendonly`.
 * @param {string} [program]
 * @param {string} [sentinel] The configuration of a Sentinel, which it then is.
 * @returns {Promise<RedisServer>}
 */
export async function startRedis(settings = {}, program = redisBin, sentinel = undefined) {
  if (!program) throw new Error('Redis is not installed: apt-get install redis-server')
  const { dir, as } = serverHome()
  const port = await freePort()
  const bus = settings['cluster-enabled'] ? { 'cluster-port': await freePort() } : {}
  const all = { bind: '127.0.0.1', port, ...(sentinel ? {} : { save: '' }), ...bus, ...settings }
  const flags = Object.entries(all).flatMap(([name, value]) => [`--${name}`, String(value)])
  if (sentinel) {
    // A Sentinel keeps its state in that file, which it replaces.
    writeFileSync(join(dir, 'sentinel.conf'), sentinel)
    chmodSync(join(dir, 'sentinel.conf'), 0o666)
    flags.unshift('sentinel.conf', '--sentinel')
  }
  const command = ['sh', '-c', 'exec "$0" "$@" >&2', program, ...flags]
  const start = () => startTethered(command, as, /ready to accept connections|\+monitor/i, 'KILL')
  let halt = await start()
  const url = `redis://127.0.0.1:${port}`
  return {
    url,
    port,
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
