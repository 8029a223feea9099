import { LockError } from '../../errors.js'
import { ignore, Silence, within } from '../patience.js'
import { scrubbed, unanswered } from '../remote.js'
import type { Client } from './client.js'
import { type Facts, Session } from './session.js'
import type { Source } from './source.js'

const INTRODUCE = `json_build_array(pg_backend_pid()::text, pg_is_in_recovery(), (
  select json_object_agg(key, value) from json_each_text($1)
  where current_setting(key, true) is not null and (key <> 'client_connection_check_interval' or version() ~* 'linux')))`

const ADVICE = 'Check the server, the connection settings and the number of free connections.'
const PROBE_ROUNDS = 3
const PROBE_MS = 500

/** The server behind one source of connections. */
export class Server {
  private readonly known = new WeakMap<Client, Facts>()
  private probe: Promise<void> | undefined

  constructor(
    private readonly source: Source,
    private readonly lease: number,
  ) {}

  /**
   * Runs `work` on a session that is fit to hold a lock. If that succeeds, the session is its to end. A
   * connection may have died while it was idle, so one that fails before `work` has waited is replaced once.
   */
  async use<T>(key: string, work: (session: Session) => Promise<T>, tries = 2): Promise<T> {
    let session: Session | undefined
    try {
      session = await this.open(key, this.lease)
      session.facts = this.known.get(session.client) ?? (await this.introduce(session, key))
      return await work(session)
    } catch (error) {
      await session?.destroy()
      if (error instanceof LockError) throw error
      if (session && tries > 1 && !(error instanceof Silence)) return this.use(key, work, tries - 1)
      throw unanswered('PostgreSQL', key, scrubbed(error, this.source.secrets), ADVICE)
    }
  }

  private async open(key: string, ms: number): Promise<Session> {
    return new Session(await this.source.borrow(ms, key), this.source, this.lease / 2)
  }

  private async introduce(session: Session, key: string): Promise<Facts> {
    const answer = await session.ask(INTRODUCE, JSON.stringify(settingsFor(this.lease)))
    const [pid, standby, settings] = JSON.parse(answer ?? '')
    if (standby) {
      const message = `The lock ${key} cannot be held on a standby server, whose locks the primary does not see. Connect to the primary.`
      throw new LockError('ELOCKBACKEND', key, message)
    }
    const facts = { pid, settings, proxied: pid !== String(session.client.processID) }
    if (facts.proxied) {
      // Only a good result is remembered, so that a pooler that has been put right is used.
      this.probe ??= this.refuseSharing(session, pid, key).catch((error) => {
        this.probe = undefined
        throw error
      })
      await this.probe
    }
    this.known.set(session.client, facts)
    return facts
  }

  /** Throws if our connection changes its session, or a second connection is given the same one. */
  private async refuseSharing(session: Session, pid: string, key: string): Promise<void> {
    // A pool with no second connection to spare proves nothing.
    const other = await this.open(key, PROBE_MS).catch(ignore)
    try {
      for (let round = 0; round < PROBE_ROUNDS; round++) {
        if ((await session.ask('pg_backend_pid()')) !== pid) throw poolerError(key)
        const theirs = other && (await within(PROBE_MS, other.ask('pg_backend_pid()')).catch(ignore))
        if (theirs === pid || (await session.ask('pg_backend_pid()')) !== pid) throw poolerError(key)
        if (!theirs) break
      }
    } finally {
      void other?.destroy()
    }
  }
}

export function poolerError(key: string): LockError {
  const message = `The lock ${key} cannot be held through a pooler in transaction mode, where clients share sessions. Connect to PostgreSQL directly, or through a pooler in session mode.`
  return new LockError('ELOCKBACKEND', key, message)
}

/**
 * The server drops a host that has been silent for `lease`, by TCP keepalives. A paused holder's kernel
 * still answers those, so it keeps its lock. No time limit may end a wait or a hold in our stead.
 */
function settingsFor(lease: number): Record<string, number> {
  return {
    tcp_keepalives_idle: Math.ceil(lease / 2000),
    tcp_keepalives_interval: Math.ceil(lease / 10_000),
    tcp_keepalives_count: 5,
    tcp_user_timeout: lease,
    // A waiter that is killed leaves the server's queue.
    client_connection_check_interval: 250,
    lock_timeout: 0,
    statement_timeout: 0,
    transaction_timeout: 0,
    idle_session_timeout: 0,
  }
}
