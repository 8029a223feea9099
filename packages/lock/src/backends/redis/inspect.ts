import { parseObject, runAsync, sleep } from '@x/core'
import type { Holder } from '../../backend.js'
import type { Answer, StoredEntry } from './script.js'
import type { Server } from './server.js'

/** The entries in this state whose lease has not run out, in order of arrival. */
async function entriesIn(server: Server, name: string, state: StoredEntry['state']): Promise<StoredEntry[]> {
  const { now, entries } = await server.run<{ now: number; entries: StoredEntry[] }>(name, 'list')
  // Lua has one kind of table, and an empty one comes as an object.
  return Object.values(entries)
    .filter((entry) => entry.state === state && entry.expires > now)
    .sort((a, b) => Number(a.place) - Number(b.place))
}

export async function list(server: Server, name: string, state: StoredEntry['state']): Promise<Holder[]> {
  const entries = await entriesIn(server, name, state)
  return entries.map(({ mode, since, who }) => ({ ...parseObject(who), mode, since: new Date(since) }))
}

/** A holder shows that it is alive by renewing, so each is given the time for two renewals. */
export async function evictSilent(server: Server, name: string): Promise<boolean> {
  const evict = async (holder: StoredEntry): Promise<boolean> => {
    await runAsync(sleep(holder.lease / 2, false))
    return (await server.run<Answer>(name, 'evict', holder.id, holder)).state === 'held'
  }
  const holders = await entriesIn(server, name, 'held')
  return (await Promise.all(holders.map(evict))).includes(true)
}
