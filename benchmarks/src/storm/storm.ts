import { spawnSync } from 'node:child_process'
import { mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import { Spawned } from '../spawned.js'
import { progress } from '../terminal.js'
import type { Kind } from './kinds.js'
import { Ledger } from './ledger.js'
import { ACCOUNTS, LEASES, type News, TOTAL } from './tasks.js'

const WORKERS = 6
const RESUME_MS = 60_000
const CONTAINER = ['unshare', '--pid', '--fork', '--mount-proc', '--kill-child']
export const hasContainers = spawnSync('unshare', [...CONTAINER.slice(1), 'true']).status === 0

interface Slot {
  worker: Spawned
  /** Set while it is stopped, and settles once it has been continued. */
  stopped?: Promise<void>
  onUpdate?: () => void
}

/** One backend's time under fire. The kinds of worker take turns, and two workers are PID 1 of a namespace. */
export class Storm {
  readonly ledger = new Ledger()
  readonly counts = { kills: 0, stops: 0, deletions: 0, disconnections: 0 }
  /** How many updates each kind of worker got through. */
  readonly updatesBy: Record<string, number> = {}
  private readonly slots: Slot[] = []
  private born = 0

  /** `random` gives a whole number below its argument. */
  constructor(
    private readonly name: string,
    private readonly dir: string,
    private readonly kinds: Kind[],
    private readonly random: (below: number) => number,
  ) {}

  async run(ms: number): Promise<void> {
    const { name, dir, ledger, slots } = this
    for (const file of ACCOUNTS) {
      mkdirSync(dirname(join(dir, file)), { recursive: true })
      writeFileSync(join(dir, file), JSON.stringify({ money: TOTAL / 2, moves: 0 }))
    }
    for (let place = 0; place < WORKERS; place++) this.start(place)
    try {
      await this.awaitProgress()
      for (const end = Date.now() + ms; Date.now() < end; ) {
        await setTimeout(50 + this.random(200))
        await this.strike()
        progress(
          `${name}: ${ledger.updates} updates, ${this.counts.kills} kills, ${Math.ceil((end - Date.now()) / 1000)} s to go`,
        )
      }
      await Promise.all(slots.map(({ stopped }) => stopped))
      await this.awaitProgress()
    } finally {
      await Promise.all(slots.map(({ worker }) => worker.kill()))
    }
    await ledger.audit(name, dir)
  }

  private start(place: number): void {
    const kind = this.kinds[place % this.kinds.length] as Kind
    const slot: Slot = {
      worker: new Spawned(hasContainers && place >= WORKERS - 2 ? CONTAINER : [], kind.runtime),
    }
    this.slots[place] = slot
    slot.worker.onNews = (news: News): void => {
      this.ledger.record(news)
      if (news.kind === 'refused' || news.kind === 'fault') return
      this.updatesBy[kind.name] = (this.updatesBy[kind.name] ?? 0) + 1
      slot.onUpdate?.()
    }
    slot.worker.run('storm', this.name, this.dir, this.born++, kind.packages).catch(({ message }: Error) => {
      if (!/the worker died|EPIPE|closed/i.test(message)) this.ledger.faults.add(`${kind.name}: ${message}`)
    })
  }

  /** With no more faults, every worker must get an update through. */
  private async awaitProgress(): Promise<void> {
    const all = Promise.all(
      this.slots.map((slot) => new Promise<void>((resolve) => Object.assign(slot, { onUpdate: resolve }))),
    )
    if (!(await Promise.race([all, setTimeout(RESUME_MS, false, { ref: false })])))
      this.ledger.faults.add('progress did not resume')
  }

  private async strike(): Promise<void> {
    const [roll, place] = [this.random(20), this.random(WORKERS)]
    const slot = this.slots[place] as Slot
    if (roll < 14) {
      this.counts.kills++
      await slot.worker.kill()
      this.start(place)
    } else if (roll < 16) this.stop(slot)
    else if (this.name === 'postgres') await this.disconnect()
    else this.deleteLocks()
  }

  private stop(slot: Slot): void {
    if (slot.stopped) return
    this.counts.stops++
    slot.worker.signal('SIGSTOP')
    slot.stopped = setTimeout((LEASES[this.name] ?? 0) + 200).then(() => {
      slot.stopped = undefined
      slot.worker.signal('SIGCONT')
    })
  }

  private deleteLocks(): void {
    for (const directory of new Set(ACCOUNTS.map((file) => dirname(join(this.dir, file))))) {
      for (const file of readdirSync(directory).filter((each) => each.includes('.lock'))) {
        try {
          rmSync(join(directory, file), { recursive: true })
          this.counts.deletions++
        } catch {
          // Its owner removed it, or added to it, first.
        }
      }
    }
  }

  /** The server is the throwaway one that the PG* variables were pointed at. */
  private async disconnect(): Promise<void> {
    const client = new (await import('pg')).default.Client()
    await client.connect()
    const { rowCount } = await client.query(
      "select pg_terminate_backend(pid) from pg_locks where locktype = 'advisory' and granted",
    )
    this.counts.disconnections += rowCount ?? 0
    await client.end()
  }
}
