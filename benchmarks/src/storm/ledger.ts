import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { ACCOUNTS, type News, storeFor, TOTAL } from './tasks.js'

/** What the workers were told, to be held against what the files hold. */
export class Ledger {
  readonly faults = new Set<string>()
  readonly refused = new Set<string>()
  private readonly added: string[] = []
  private moves = 0
  private heardAt = Date.now()
  /** The longest time in which no update was acknowledged, in ms. */
  longestPause = 0
  lost = 0

  get updates(): number {
    return this.added.length + this.moves
  }

  record({ kind, text }: News): void {
    if (kind === 'fault') this.faults.add(text)
    else if (kind === 'refused') this.refused.add(text)
    else {
      if (kind === 'added') this.added.push(text)
      else this.moves++
      this.longestPause = Math.max(this.longestPause, Date.now() - this.heardAt)
      this.heardAt = Date.now()
    }
  }

  /** For when every worker has ended. */
  async audit(name: string, dir: string): Promise<void> {
    const sets = readdirSync(dir).filter((file) => /^set-\d+\.json$/.test(file))
    const members: string[] = sets.flatMap((file) => this.read<string[]>(join(dir, file)) ?? [])
    const found = new Set(members)
    this.lost = this.added.filter((member) => !found.has(member)).length
    if (found.size < members.length) this.faults.add('a member was added twice')
    if (members.some((member) => this.refused.has(member))) this.faults.add('a refused update was written')

    const paths = ACCOUNTS.map((file) => join(dir, file))
    if (paths.every((path) => this.read(path))) {
      await (await storeFor(name)).both(paths, ([a, b]) => {
        if (a.money + b.money !== TOTAL) this.faults.add('the total was not conserved')
        this.lost += Math.max(0, this.moves - Math.min(a.moves, b.moves))
      })
    } else this.lost += this.moves
    if (this.lost > 0) this.faults.add('acknowledged updates were lost')
  }

  /** A file that does not parse is a finding, and counts as holding nothing. */
  private read<T>(path: string): T | undefined {
    const text = readFileSync(path, 'utf8')
    try {
      return JSON.parse(text)
    } catch {
      this.faults.add('a file was left torn')
      return undefined
    }
  }
}
