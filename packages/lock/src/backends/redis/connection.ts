import { timers } from '@x/core'
import { type Client, connect, disconnect } from './client.js'

export interface Opened {
  readonly client: Client
  readonly ready: Promise<void>
  isReady: boolean
}

/** A connection of our own. It is opened by its first user, and closed `idleMs` after its last has done. */
export class Connection {
  private current: Opened | undefined
  private users = 0
  private idle: NodeJS.Timeout | undefined

  constructor(
    private readonly make: (key: string) => Client,
    private readonly idleMs: number,
    private readonly prepare?: (client: Client) => Promise<unknown>,
  ) {}

  /** Runs `work`, during which the client stays open. `key` is for the errors. */
  async use<T>(key: string, work: (opened: Opened) => Promise<T>): Promise<T> {
    this.current ??= this.open(this.make(key))
    this.users++
    timers().clearTimeout(this.idle)
    try {
      return await work(this.current)
    } finally {
      if (--this.users === 0) this.idle = timers().setTimeout(this.close, this.idleMs).unref()
    }
  }

  private open(client: Client): Opened {
    const start = async (): Promise<void> => {
      await connect(client)
      await this.prepare?.(client)
      opened.isReady = true
    }
    const opened = { client, ready: start(), isReady: false }
    opened.ready.catch(() => this.current === opened && this.close())
    // Its tries to connect again would keep the process alive.
    client.on('error', () => this.current === opened && this.users === 0 && this.close())
    return opened
  }

  private readonly close = (): void => {
    if (this.current) disconnect(this.current.client)
    this.current = undefined
  }
}
