import { parseObject, self } from '@x/core'
import { LockError } from '../../errors.js'
import { within } from '../patience.js'
import { scrubbed, unanswered } from '../remote.js'
import { type Client, runScript, subscribe } from './client.js'
import { Connection } from './connection.js'
import { type Action, SCRIPT, type StoredEntry, type Wish } from './script.js'

/** Begins every key and channel. The number is the version of what they hold. */
const PREFIX = 'x-lock:1:'
const IDLE_MS = 1000
const LEAST_PATIENCE_MS = 1000

/** One Redis, as this thread reaches it: commands go through the user's client, and grants come through ours. */
export class Server {
  private readonly crypto = process.getBuiltinModule('node:crypto')
  private readonly digest = this.crypto.createHash('sha1').update(SCRIPT).digest('hex')
  /** Containers can agree in host name, pid and start time, so nothing but chance tells them apart. */
  private readonly id = this.crypto.randomBytes(12).toString('base64url')
  private entries = 0
  private readonly commands: Client | Connection
  readonly channel = `${PREFIX}${this.id}`
  /** Each waiter, by its entry's id. It is given what is announced about it, or nothing if it must ask again. */
  readonly listeners = new Map<unknown, (news?: Partial<StoredEntry>) => void>()
  readonly announcements: Connection

  constructor(
    source: Client | string,
    readonly lease: number,
  ) {
    // It stays open from one renewal to the next.
    this.commands = typeof source === 'string' ? new Connection(source, Math.max(lease / 2, IDLE_MS)) : source
    this.announcements = new Connection(source, IDLE_MS, (client) => {
      // What was announced while the connection was down is lost, so each waiter asks again once it is back.
      client.on('ready', () => {
        for (const listener of this.listeners.values()) listener()
      })
      return subscribe(client, this.channel, (text) => {
        // An empty message only counts listeners.
        const news = text ? parseObject(text) : undefined
        this.listeners.get(news?.id)?.(news)
      })
    })
  }

  newId(): string {
    return `${this.id}.${this.entries++}`
  }

  /** Runs the script. It fails with `ELOCKBACKEND`, also if no answer comes within half a lease. */
  async run<T>(name: string, action: Action, id = '', wish?: Wish, label?: string): Promise<T> {
    const who = JSON.stringify({ pid: process.pid, host: self().hostName, label })
    const values = [action, id, JSON.stringify(wish ?? {}), who]
    const send = (client: Client): Promise<unknown> => runScript(client, this.digest, PREFIX + name, values)
    const ask = (ready: Promise<Client>): Promise<unknown> =>
      within(Math.max(this.lease / 2, LEAST_PATIENCE_MS), ready.then(send))
    try {
      return JSON.parse(String(await this.onPrimary(name, ask)))
    } catch (error) {
      throw failure(error, name)
    }
  }

  /** A primary that steps down keeps its connections, though its address may now lead to its successor. */
  private onPrimary(name: string, ask: (ready: Promise<Client>) => Promise<unknown>): Promise<unknown> {
    const { commands } = this
    if (!(commands instanceof Connection)) return ask(Promise.resolve(commands))
    return commands.use(name, (ready) =>
      ask(ready).catch(async (error) => {
        if (!String(error).includes('READONLY')) throw error
        commands.close(await ready)
        return commands.use(name, ask)
      }),
    )
  }
}

export function failure(error: unknown, name: string): LockError {
  const advice = `Check that the client is connected to a primary, and may use the keys and channels ${PREFIX}*.`
  return error instanceof LockError ? error : unanswered('Redis', name, scrubbed(error), advice)
}
