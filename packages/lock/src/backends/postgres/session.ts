import { LONGEST_TIMER_MS, timers } from '@x/core'
import { ignore, within } from '../patience.js'
import { type Client, cancelQuery } from './client.js'
import type { Source } from './source.js'

const CANCEL_EVERY_MS = 50
const CLOSE_MS = 1000

/**
 * One borrowed connection, for one lock. The server ties a lock to its session, so after any outcome that
 * leaves a doubt the connection is destroyed, and never lent again.
 */
export class Session {
  /** Hears of a connection that breaks. */
  onBroken: ((error: unknown) => void) | undefined
  private ended = false

  /** `patience` is how long an answer may take, in ms. */
  constructor(
    readonly client: Client,
    private readonly source: Source,
    private readonly patience: number,
  ) {
    // An `error` event that nobody hears would end the process.
    client.on('error', this.onError)
    client.connection?.stream.unref()
  }

  private readonly onError = (error: unknown): void => {
    this.onBroken?.(error)
  }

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
    let onAbort = ignore
    const aborted = new Promise<void>((resolve) => {
      onAbort = resolve
    })
    signal.addEventListener('abort', onAbort)
    try {
      await Promise.race([answer, aborted])
    } finally {
      signal.removeEventListener('abort', onAbort)
    }
    if (!signal.aborted) return answer
    await this.cancel(answer)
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

  /** A server that is waiting does not see its connection close. A cancel that comes too early is ignored. */
  private async cancel(answer: Promise<unknown>): Promise<void> {
    cancelQuery(this.client)
    const again = timers().setInterval(cancelQuery, CANCEL_EVERY_MS, this.client).unref()
    await within(CLOSE_MS, answer).catch(ignore)
    timers().clearInterval(again)
  }
}
