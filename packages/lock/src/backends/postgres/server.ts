import { LockError } from '../../errors.js'
import { ignore, Silence, within } from '../patience.js'
import type { Client } from './client.js'
import { failure, poolerError, standbyError } from './failure.js'
import { Session } from './session.js'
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

const INTRODUCE = `json_build_array(pg_backend_pid()::text, pg_is_in_recovery(), (
  select json_object_agg(key, value) from json_each_text($1)
  where current_setting(key, true) is not null and (key <> 'client_connection_check_interval' or version() ~* 'linux')))`

const PROBE_ROUNDS = 3
const PROBE_MS = 500

/** The server behind one source of connections. */
export class Server {
  private readonly known = new WeakMap<Client, Facts>()
  private probe: Promise<boolean> | undefined

  constructor(
    readonly source: Source,
    readonly lease: number,
  ) {}

  /**
   * Runs `work` on a session that is fit to hold a lock. If that succeeds, the session is its to end. A
   * connection may have died while it was idle, so one that fails before `work` has waited is replaced once.
   */
  async use<T>(key: string, work: (session: Session, facts: Facts) => Promise<T>, tries = 2): Promise<T> {
    let session: Session | undefined
    try {
      session = await this.open(key, this.lease)
      return await work(session, await this.factsOf(session, key))
    } catch (error) {
      await session?.destroy()
      if (!session || tries === 1 || error instanceof LockError || error instanceof Silence) {
        throw failure(error, key, this.source)
      }
      return this.use(key, work, tries - 1)
    }
  }

  private async open(key: string, ms: number): Promise<Session> {
    return new Session(await this.source.borrow(ms, key), this.source, this.lease / 2)
  }

  private async factsOf(session: Session, key: string): Promise<Facts> {
    const { client } = session
    let facts = this.known.get(client)
    if (facts) return facts
    const answer = await session.ask(INTRODUCE, JSON.stringify(settingsFor(this.lease)))
    const [pid, standby, settings] = JSON.parse(answer ?? '')
    if (standby) throw standbyError(key)
    facts = { pid, settings, proxied: pid !== String(client.processID) }
    if (facts.proxied && (await this.sharesSessions(session, pid, key))) throw poolerError(key)
    this.known.set(client, facts)
    return facts
  }

  /** Only a good result is remembered, so that a pooler that has been put right is used. */
  private async sharesSessions(session: Session, pid: string, key: string): Promise<boolean> {
    this.probe ??= this.lookForSharing(session, pid, key)
    let shares = true
    try {
      shares = await this.probe
      return shares
    } finally {
      if (shares) this.probe = undefined
    }
  }

  /** Whether our connection changes its session, or a second connection is given the same one. */
  private async lookForSharing(session: Session, pid: string, key: string): Promise<boolean> {
    // A pool with no second connection to spare proves nothing.
    const other = await this.open(key, PROBE_MS).catch(ignore)
    try {
      for (let round = 0; round < PROBE_ROUNDS; round++) {
        if ((await session.ask('pg_backend_pid()')) !== pid) return true
        const theirs = other && (await within(PROBE_MS, other.ask('pg_backend_pid()')).catch(ignore))
        if (theirs === pid || (await session.ask('pg_backend_pid()')) !== pid) return true
        if (!theirs) break
      }
      return false
    } finally {
      void other?.destroy()
    }
  }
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
