import { codeOf, nonce, parseObject, self } from '@x/core'
import { LockError } from '../../errors.js'
import { within } from '../patience.js'
import { type Client, create, duplicate, runDigest, runSource, subscribe } from './client.js'
import { Connection } from './connection.js'
import { type Action, SCRIPT, type StoredEntry, type Wish } from './script.js'

/** Begins every key and channel. The number is the version of what they hold. */
const PREFIX = 'x-lock:1:'
const IDLE_MS = 1000
const LEAST_PATIENCE_MS = 1000

/** A waiter, as the connection that hears announcements sees it. */
export interface Listener {
  /** From now on, what is announced on this channel is heard. */
  onOpen(channel: string): void
  onFailure(error: LockError): void
  onGrant(grant: StoredEntry): void
  wake(): void
}

/** One Redis, as this thread reaches it: commands go through the user's client, and grants come through ours. */
export class Server {
  private readonly crypto = process.getBuiltinModule('node:crypto')
  private readonly digest = this.crypto.createHash('sha1').update(SCRIPT).digest('hex')
  /** Containers can agree in host name, pid and start time, so nothing but chance tells them apart. */
  private readonly id = this.crypto.randomBytes(12).toString('base64url')
  private readonly channel = `${PREFIX}${this.id}`
  private readonly listeners = new Map<string, Listener>()
  private readonly commands: Client | Connection
  private readonly announcements: Connection

  constructor(
    source: Client | string,
    readonly lease: number,
  ) {
    const make = (key: string): Client =>
      typeof source === 'string' ? create(source, key) : duplicate(source)
    // It stays open from one renewal to the next.
    this.commands = typeof source === 'string' ? new Connection(make, Math.max(lease / 2, IDLE_MS)) : source
    this.announcements = new Connection(make, IDLE_MS, (client) => {
      // What was announced while the connection was down is lost, so each waiter asks again once it is back.
      client.on('ready', () => {
        for (const listener of this.listeners.values()) listener.wake()
      })
      return subscribe(client, this.channel, this.hear)
    })
  }

  newId(): string {
    return `${this.id}.${nonce()}`
  }

  /** Runs the script. It fails with `ELOCKBACKEND`, also if no answer comes within half a lease. */
  async run<T>(name: string, action: Action, id = '', wish?: Wish, label?: string): Promise<T> {
    const who = JSON.stringify({ pid: process.pid, host: self().hostName, label })
    const values = [action, id, JSON.stringify(wish ?? {}), who]
    const patience = Math.max(this.lease / 2, LEAST_PATIENCE_MS)
    // The second try serves a server that does not know the script, and a connection that has just dropped.
    const send = (client: Client): Promise<unknown> =>
      runDigest(client, this.digest, PREFIX + name, values).catch(() =>
        runSource(client, SCRIPT, PREFIX + name, values),
      )
    const { commands } = this
    try {
      const answer = await (commands instanceof Connection
        ? commands.use(name, ({ client, ready }) =>
            within(
              patience,
              ready.then(() => send(client)),
            ),
          )
        : within(patience, send(commands)))
      return JSON.parse(String(answer))
    } catch (error) {
      throw failure(error, name)
    }
  }

  /** Keeps the listener informed while `work` runs. */
  async listen<T>(name: string, id: string, listener: Listener, work: () => Promise<T>): Promise<T> {
    this.listeners.set(id, listener)
    try {
      return await this.announcements.use(name, ({ ready, isReady }) => {
        const onOpen = (): void => listener.onOpen(this.channel)
        if (isReady) onOpen()
        else ready.then(onOpen, (error) => listener.onFailure(failure(error, name)))
        return work()
      })
    } finally {
      this.listeners.delete(id)
    }
  }

  private readonly hear = (message: string): void => {
    const grant = parseObject(String(message)) as StoredEntry | undefined
    if (grant) this.listeners.get(grant.id)?.onGrant(grant)
  }
}

/** A client's own error can carry the command that failed, and with it the password, so the cause is a copy. */
function failure(error: unknown, name: string): LockError {
  if (error instanceof LockError) return error
  const code = codeOf(error)
  // A failure to reach any of a name's addresses has no message.
  const cause = Object.assign(new Error((error as Error | undefined)?.message || code), { code })
  const message = `Redis could not be asked for the lock ${name}: ${cause.message}. Check that the client is connected to a primary, and may use the keys and channels ${PREFIX}*.`
  return new LockError('ELOCKBACKEND', name, message, { cause })
}
