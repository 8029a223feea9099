import { LONGEST_LEASE_MS, type Owner, parseObject, parseOwner, self, wallClock } from '@x/core'
import type { Holder, LockMode } from '../backend.js'

/** Every version of the record begins with these bytes. */
export const RECORD_MAGIC = '{"x-lock":'
export const RECORD_VERSION = 1
export const LONGEST_LABEL = 1000
export const LONGEST_RECORD = 8192

/** What a holder says about itself, in a lock file or an entry of the side directory. */
export interface OwnerRecord {
  backend: string
  owner: Owner
  lease: number
  holder: Holder
}

let ownFields: string | undefined

/** One line of JSON. It is whole only with its newline. */
export function formatRecord(backend: string, mode: LockMode, lease: number, label?: string): string {
  ownFields ??= `"owner":"${self().token}","pid":${self().pid},"host":${JSON.stringify(self().hostName)}`
  const start = `${RECORD_MAGIC}${RECORD_VERSION},"backend":"${backend}",${ownFields}`
  const labelled = label === undefined ? '' : `,"label":${JSON.stringify(label)}`
  return `${start},"lease":${lease},"mode":"${mode}","since":${wallClock()}${labelled}}\n`
}

/** The inode that a record was written to, where its holder said. */
export function inodeIn(record: string): string | undefined {
  return /,"inode":"(\d+)"\}\n$/.exec(record)?.[1]
}

/** The backend that a record's first bytes name. A kernel lock rewrites the rest in place. */
export function backendOf(text: string): string | undefined {
  return /^\{"x-lock":1,"backend":"([\w-]{1,32})"/.exec(text)?.[1]
}

/** `undefined` for anything but a whole record of this version. Unknown fields are ignored. */
export function parseRecord(text: string): OwnerRecord | undefined {
  if (!text.startsWith(RECORD_MAGIC) || !text.endsWith('\n')) return undefined
  const fields = parseObject(text)
  if (fields?.['x-lock'] !== RECORD_VERSION) return undefined
  const { backend, lease, mode, host, since, label } = fields
  const owner = parseOwner(fields.owner)
  if (!owner || typeof backend !== 'string' || !/^[\w-]{1,32}$/.test(backend)) return undefined
  if (typeof lease !== 'number' || !(lease > 0 && lease <= LONGEST_LEASE_MS)) return undefined

  const holder: Holder = { pid: owner.pid, mode: mode === 'shared' ? 'shared' : 'exclusive' }
  if (typeof host === 'string') holder.host = host
  if (typeof since === 'number' && !Number.isNaN(new Date(since).getTime())) holder.since = new Date(since)
  if (typeof label === 'string') holder.label = label
  return { backend, owner, lease, holder }
}
