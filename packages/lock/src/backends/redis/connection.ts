import { timers } from '@x/core'
import { ignore } from '../patience.js'
import { type Client, connect, disconnect, duplicate, loadLibrary } from './client.js'

type Opened = { client: Client; ready: Promise<Client> }

/** A connection of our own. It is opened by its first user, and closed `idleMs` after its last has done. */
export class Connection {
  private current: Opened | undefined
  private users = 0
  private idle: NodeJS.Timeout | undefined

  /** `source` is a URL, or a client whose settings are copied. */
  constructor(
    private readonly source: Client | string,
    private readonly idleMs: number,
    private readonly prepare?: (client: Client) => Promise<unknown>,
  ) {}

  /** Runs `work`, during which the client stays open. `key` is for the errors. */
  async use<T>(key: string, work: (ready: Promise<Client>) => Promise<T>): Promise<T> {
    const { source } = this
    this.current ??= this.open(typeof source === 'string' ? loadLibrary(key)(source) : duplicate(source))
    this.users++
    timers().clearTimeout(this.idle)
    try {
      return await work(this.current.ready)
    } finally {
      if (--this.users === 0) this.idle = timers().setTimeout(this.close, this.idleMs).unref()
    }
  }

  readonly close = (client = this.current?.client): void => {
    if (client) disconnect(client).catch(ignore)
    if (client === this.current?.client) this.current = undefined
  }

  private open(client: Client): Opened {
    const ready = connect(client).then(async () => {
      await this.prepare?.(client)
      // A client that is closed while it connects can go on to open more connections.
      if (client !== this.current?.client) this.close(client)
      return client
    })
    ready.catch(() => this.close(client))
    // Its tries to connect again would keep the process alive.
    client.on('error', () => this.users === 0 && this.close(client))
    return { client, ready }
  }
}
