// One lock is one hash, and only this script changes it. Each holder and waiter has a field `entry:ID`, which
// lasts until `expires` by the server's clock. Every action may be run twice, as clients repeat a command
// whose answer was lost.
import type { LockMode } from '../../backend.js'

/**
 * - try: takes the lock if that needs no waiting.
 * - wait: the same, or else joins the queue. For an entry that is there, both only renew it.
 * - renew, downgrade: for a holder.
 * - leave: gives up the lock, or the place in the queue. So does `refuse`, for a caller that never used it.
 * - evict: ends a holder's lease now, unless it has been renewed since it was listed.
 * - list: changes nothing.
 */
export type Action = 'try' | 'wait' | 'renew' | 'downgrade' | 'leave' | 'refuse' | 'evict' | 'list'

/** What a caller asks for. */
export interface Wish {
  mode: LockMode
  permits?: number | undefined
  wantsToken?: boolean | undefined
  lease: number
  /** Where to announce the grant. */
  channel?: string | undefined
}

/** A holder or a waiter, as it is stored, answered and announced. */
export interface StoredEntry extends Wish {
  id: string
  state: 'waiting' | 'held'
  /** Orders the queue: the time of arrival in µs. An entry that expires and comes again has a new one. */
  place: string
  /** The time of the grant or, until then, of the arrival, in ms. */
  since: number
  expires: number
  /** JSON with the caller's pid, host and label. */
  who: string
  token?: string
  recovered?: boolean
  /** At its last renewal this server counted the waiter's listener, so it can tell when that has gone. */
  nearby?: boolean
  /** In an announcement: the grant is in the hash. Version 0.2 also announces grants that it then drops. */
  saved?: boolean
  /** In the answer to a waiter: the ms until another entry could expire. */
  patience?: number
}

export type Answer = StoredEntry | { state: 'absent' } | { state: 'mismatch'; permits: number }

const READ = `
local key, action, field = KEYS[1], ARGV[1], 'entry:' .. ARGV[2]
local time = redis.call('TIME')
local micros = time[1] * 1000000 + time[2]
local now = math.floor(micros / 1000)
local function digits(number) return string.format('%.0f', number) end
local function save(entry) redis.call('HSET', key, 'entry:' .. entry.id, cjson.encode(entry)) end
local function drop(entry) redis.call('HDEL', key, 'entry:' .. entry.id) end
local function tell(entry, message) return redis.pcall('PUBLISH', entry.channel, message) end
local function hasNoListener(entry) return not entry.channel or tell(entry, '') == 0 end
local function readAll()
  local fields, all = redis.call('HGETALL', key), {}
  for i = 1, #fields, 2 do
    if fields[i]:sub(1, 6) == 'entry:' then all[#all + 1] = cjson.decode(fields[i + 1]) end
  end
  return all
end
local ABSENT = '{"state":"absent"}'
if action == 'list' then return cjson.encode({ now = now, entries = readAll() }) end
`

/** An entry that has expired can still be renewed: nobody has been let in, or it would be gone. */
const CHANGE_OWN_ENTRY = `
local stored = redis.call('HGET', key, field)
local mine = stored and cjson.decode(stored)
local wish = cjson.decode(ARGV[3])
if action == 'wait' then wish.nearby = not hasNoListener(wish) end
if mine and (action == 'leave' or action == 'refuse') then
  drop(mine)
  if action == 'refuse' and mine.recovered then redis.call('HSET', key, 'recovered', 1) end
  if redis.call('EXISTS', key) == 0 then return stored end
elseif mine and action == 'evict' then
  if mine.expires ~= wish.expires then return ABSENT end
  mine.expires = 0
  save(mine)
elseif mine then
  mine.expires, mine.channel, mine.nearby = now + mine.lease, wish.channel, wish.nearby
  if action == 'downgrade' then mine.mode = 'shared' end
  save(mine)
end
if action == 'renew' then return mine and cjson.encode(mine) or ABSENT end
`

const EXPIRE = `
local queue, holders, counted, exclusive = {}, 0, 0, false
local last, soonest, otherPermits = 0, now + wish.lease, nil
local function count(entry)
  holders, exclusive = holders + 1, entry.mode == 'exclusive'
  if entry.permits then counted = counted + 1 end
end
for _, entry in ipairs(readAll()) do
  if entry.expires <= now then
    drop(entry)
    if entry.state == 'held' and entry.mode == 'exclusive' then redis.call('HSET', key, 'recovered', 1) end
  else
    if entry.state == 'held' then count(entry) else queue[#queue + 1] = entry end
    last, soonest = math.max(last, entry.place), math.min(soonest, entry.expires)
    if entry.permits and entry.permits ~= wish.permits then otherPermits = entry.permits end
  end
end
`

/**
 * A token is at least the time in µs, so that it still grows after the server has lost its data.
 *
 * Replicas and other nodes of a cluster deliver what is published, and their listeners are not counted. So a grant
 * stands once it is announced. A waiter whose listener has gone is passed over before that, and told to come again.
 */
const SERVE_QUEUE = `
local function fits(entry)
  if entry.mode == 'exclusive' then return holders == 0 end
  return not exclusive and (not entry.permits or counted < entry.permits)
end
local function grant(entry)
  entry.state, entry.since = 'held', now
  entry.recovered = redis.call('HDEL', key, 'recovered') == 1
  if entry.wantsToken then
    entry.token = digits(math.max(micros, (redis.call('HGET', key, 'token') or 0) + 1))
    redis.call('HSET', key, 'token', entry.token)
  end
  save(entry)
  count(entry)
  if entry.id == ARGV[2] then mine = entry
  elseif entry.channel then entry.saved = true tell(entry, cjson.encode(entry)) end
end
table.sort(queue, function(a, b) return tonumber(a.place) < tonumber(b.place) end)
while queue[1] and fits(queue[1]) do
  local entry = table.remove(queue, 1)
  if entry.id ~= ARGV[2] and entry.nearby and hasNoListener(entry) then
    drop(entry)
    tell(entry, cjson.encode({ id = entry.id }))
  else grant(entry) end
end
`

const ENTER = `
if not mine and (action == 'try' or action == 'wait') then
  if wish.permits and otherPermits then return cjson.encode({ state = 'mismatch', permits = otherPermits }) end
  wish.id, wish.who, wish.state, wish.since = ARGV[2], ARGV[4], 'waiting', now
  wish.place, wish.expires = digits(math.max(micros, last + 1)), now + wish.lease
  if #queue == 0 and fits(wish) then grant(wish)
  elseif action == 'wait' then save(wish) mine = wish end
end
if not mine then return ABSENT end
mine.patience = soonest - now
return cjson.encode(mine)
`

/** KEYS: the hash. ARGV: the action, the entry's id, a `Wish` as JSON, and `who`. It answers in JSON. */
export const SCRIPT = READ + CHANGE_OWN_ENTRY + EXPIRE + SERVE_QUEUE + ENTER
