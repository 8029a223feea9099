import { timers } from '@x/core'
import type { Grant, LockRequest } from '../../backend.js'
import { awake } from '../patience.js'
import { scrubbed } from '../remote.js'
import { describeSelf, keyOf } from './names.js'
import { poolerError } from './server.js'
import type { Session } from './session.js'

// In these fragments $1 is the session's process, $2 a JSON object of settings, and $3 the lock's key.
const APPLY = '(select count(set_config(key, value, false)) from json_each_text($2))'
const CURRENT = '(select json_object_agg(key, current_setting(key)) from json_each_text($2))'
/** Applies the settings, and gives those that they replace. */
const SWAP = `${CURRENT}::text || left(${APPLY}::text, 0)`

/**
 * A transaction's id grows with time. After a crash the server would give one out again unless it has reached
 * the disk, so the transaction writes an empty message to the log, and waits for that to be flushed.
 */
const NEXT_TOKEN = `case when set_config('synchronous_commit', 'on', true) = 'on'
  and pg_logical_emit_message(true, 'x-lock', '') is not null then txid_current() end`

/** A condition on pg_locks: the advisory lock with this key, in this database. */
export function hasKey(key: string): string {
  return `locktype = 'advisory' and objsubid = 1 and (classid::int8 << 32 | objid::int8) = ${key}::int8
    and database = (select oid from pg_database where datname = current_database())`
}

/** Gives null, and does nothing, in any session but ours. */
function inOurSession(expression: string): string {
  return `case when pg_backend_pid() = $1::int then (${expression})::text end`
}

/**
 * One session's request for one lock.
 *
 * - asked: `tryLock` or `lock` is running. If it throws, the caller destroys the session.
 * - held: a heartbeat shows that the session lives, and `before` has the settings to restore.
 * - over: released or lost. The session has been given back or destroyed.
 */
export class AdvisoryLock implements Grant {
  token: bigint | undefined
  private readonly key: string
  private suffix: '' | '_shared'
  private before = '{}'
  private timer: NodeJS.Timeout | undefined
  private beating: Promise<void> | undefined
  private lost = false

  constructor(
    private readonly session: Session,
    private readonly request: LockRequest,
  ) {
    this.key = keyOf(request.key)
    this.suffix = request.mode === 'shared' ? '_shared' : ''
  }

  async tryLock(): Promise<this | null> {
    // A session is granted its own lock again, which behind a pooler could be another client's.
    const taken = `when exists (select from pg_locks where pid = $1 and granted and ${hasKey('$3')}) then null`
    const attempt = `case ${this.session.facts.proxied ? taken : ''}
      when pg_try_advisory_lock${this.suffix}($3::int8) then ${SWAP} else '' end`
    this.before = await this.ask(attempt, this.settings(), this.key)
    if (this.before !== '') return this.keep()
    this.session.giveBack()
    return null
  }

  /** Waits in the server's queue. */
  async lock(signal: AbortSignal): Promise<this> {
    this.before = await this.ask(SWAP, this.settings())
    const lock = inOurSession(`pg_advisory_lock${this.suffix}($2::int8)`)
    if ((await this.session.wait(signal, lock, this.session.facts.pid, this.key)) === null) {
      throw poolerError(this.request.key)
    }
    await this.ask(APPLY, JSON.stringify({ application_name: describeSelf(this.request.label) }))
    return this.keep(signal)
  }

  verify(): Promise<void> | undefined {
    return this.lost ? undefined : awake(this.beat())
  }

  /** A session never waits for a lock that it holds already, even behind other waiters. */
  async downgrade(): Promise<void> {
    await awake(this.beat())
    if (this.lost) return
    const swap = `case when pg_advisory_lock_shared($2::int8) is not null then pg_advisory_unlock($2::int8) end`
    await awake(this.run(swap, this.key))
    this.suffix = '_shared'
  }

  async release(): Promise<void> {
    timers().clearInterval(this.timer)
    await awake(this.beating ?? Promise.resolve())
    if (this.lost) return
    const unlock = `pg_advisory_unlock${this.suffix}($3::int8) and ${APPLY} >= 0`
    await awake(this.run(unlock, this.before, this.key))
    this.session.giveBack()
  }

  private settings(): string {
    return JSON.stringify({
      ...this.session.facts.settings,
      application_name: describeSelf(this.request.label),
    })
  }

  private async ask(expression: string, ...values: string[]): Promise<string> {
    const answer = await this.session.ask(inOurSession(expression), this.session.facts.pid, ...values)
    if (answer === null) throw poolerError(this.request.key)
    return answer
  }

  /** A beat comes within a quarter of the lease and fails within half, so we give up before the server does. */
  private async keep(signal?: AbortSignal): Promise<this> {
    if (this.request.token) this.token = BigInt(await this.ask(NEXT_TOKEN))
    signal?.throwIfAborted()
    this.session.onBroken = this.lose
    const every = this.session.patience / 2
    this.timer = timers().setInterval(this.beat, every).unref()
    return this
  }

  private readonly beat = (): Promise<void> => this.beating ?? this.run('true')

  /** Runs a holder's statement. A failure, or any answer but true, is a loss. */
  private run(expression: string, ...values: string[]): Promise<void> {
    this.beating = this.ask(expression, ...values).then((answer) => {
      this.beating = undefined
      if (answer !== 'true') this.lose(new Error('it did not hold the lock'))
    }, this.lose)
    return this.beating
  }

  private readonly lose = (error: unknown): void => {
    if (this.lost) return
    this.lost = true
    timers().clearInterval(this.timer)
    void this.session.destroy()
    const cause = scrubbed(error, this.session.source.secrets)
    this.request.onLost(`its PostgreSQL session failed (${cause.message})`, cause)
  }
}
