import { LONGEST_TIMER_MS, timers } from '@x/core'
import { ignore, within } from '../patience.js'
import { type Client, cancelQuery } from './client.js'
import type { Source } from './source.js'

/** What a connection's first query found out. */
export interface Facts {
  /** The server's process for this session. */
  pid: string
  /** Something between us and the server has given the connection another process id. */
  proxied: boolean
  /** What a session that holds or awaits a lock is set to, as far as this server has the settings. */
  settings: Record<string, string>
}

const CANCEL_EVERY_MS = 50
const CLOSE_MS = 1000

/**
 * One borrowed connection, for one lock. The server ties a lock to its session, so after any outcome that
 * leaves a doubt the connection is destroyed, and never lent again.
 */
export class Session {
  /** Hears of a connection that breaks. */
  onBroken: ((error: unknown) => void) | undefined
  /** Known before the session is used for a lock. */
  facts!: Facts
  private ended = false

  /** `patience` is how long an answer may take, in ms. */
  constructor(
    readonly client: Client,
    readonly source: Source,
    readonly patience: number,
  ) {
    // An `error` event that nobody hears would end the process.
    client.on('error', this.onError)
    client.connection?.stream.unref()
    source.secrets.add(client.password)
  }

  private readonly onError = (error: unknown): void => this.onBroken?.(error)

  /** The value of one SQL expression. It comes as text, whatever type parsers the application has set. */
  ask(expression: string, ...values: string[]): Promise<string | null> {
    return within(this.patience, this.query(expression, values))
  }

  /** As `ask`, for an expression that blocks in the server. Rejects once `signal` aborts and that has ended. */
  async wait(signal: AbortSignal, expression: string, ...values: string[]): Promise<string | null> {
    signal.throwIfAborted()
    // Nothing else can be sent meanwhile, so only the kernel can notice that the server is gone.
    this.client.connection?.stream.setKeepAlive(true, Math.max(this.patience, 1000))
    const answer = this.query(expression, values, LONGEST_TIMER_MS)
    await new Promise((resolve) => {
      const listening = process.getBuiltinModule('node:events').addAbortListener(signal, resolve)
      answer.then(resolve, resolve).then(listening[Symbol.dispose])
    })
    if (!signal.aborted) return answer
    // A server that is waiting does not see its connection close. A cancel that comes too early is ignored.
    cancelQuery(this.client)
    const again = timers().setInterval(cancelQuery, CANCEL_EVERY_MS, this.client).unref()
    await within(CLOSE_MS, answer).catch(ignore)
    timers().clearInterval(again)
    throw signal.reason
  }

  /** For a connection that holds nothing, and is as it was lent. */
  giveBack(): void {
    if (this.ended) return
    this.ended = true
    this.source.giveBack(this.client, true)
    this.client.off('error', this.onError)
  }

  /** Ends the session, and with it any lock. A server that answers has freed that when this resolves. */
  async destroy(): Promise<void> {
    if (this.ended) return
    this.ended = true
    this.onBroken = undefined
    const { client } = this
    const closed = client.end()
    this.source.giveBack(client, false)
    await within(CLOSE_MS, closed).catch(ignore)
    client.connection?.stream.destroy()
  }

  private async query(expression: string, values: string[], query_timeout?: number): Promise<string | null> {
    const text = `select (${expression})::text as answer`
    const { rows } = await this.client.query({ text, values, query_timeout })
    return (rows[0] as { answer: string | null }).answer
  }
}
