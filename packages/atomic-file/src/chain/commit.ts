// Commits that processes share. A writer that sees another waiting for the lock does not flush: it leaves its
// change as a draft, and passes the lock on. The next makes its change from that draft, and the last of the
// chain lands them all with one ordinary commit. The lock's baton keeps everyone else out meanwhile.
import { clock, platform, quietly, type Steps, self, settle } from '@x/core'
import type { Baton } from '@x/lock/internal'
import { type Change, commitFile, type Writer } from '../commit/commit.js'
import { changedError } from '../commit/errors.js'
import type { Target } from '../commit/target.js'
import { isSameContent, type Version } from '../commit/version.js'
import type { CommitSettings } from '../options.js'
import { Chain } from './chain.js'
import { awaitEnd, giveUp, landAsHolder, type Turn } from './member.js'

/** Every member copies its draft, so a larger file gains little. */
const LARGEST_DRAFT = 64 * 1024
/** A call with less of its timeout left does not come to depend on other processes. */
const LEAST_TIME_MS = 2000

/** Whoever lands a chain knows none of its members' options. */
export function mayShare({ fsync = true, chown, inPlace, preserve, backup }: CommitSettings): boolean {
  return fsync === true && !chown && !inPlace && !preserve && !backup && platform().replacesOpenFiles
}

export function* commitShared(target: Target, writer: Writer, turn: Turn): Steps<void> {
  for (const baton of turn.relay.batons) {
    const chain = yield* Chain.find(target, baton)
    if (!chain) continue
    try {
      yield* chain.log.refresh()
      if (chain.takesDrafts(target)) return yield* join(chain, target, writer, turn)
      yield* landForOthers(chain, target)
    } finally {
      yield* chain.close()
    }
  }
  yield* commitOrStart(target, writer, turn)
}

function* commitOrStart(target: Target, writer: Writer, turn: Turn): Steps<void> {
  const started: { baton?: Baton | undefined; chain?: Chain | undefined } = {}
  const decide: Writer['decide'] = (versions) =>
    decideOrStart(versions[0] as Version, target, writer, turn, started)
  try {
    yield* commitFile(target, decidingBy(decide, writer))
    if (started.chain?.isMember) yield* passOn(started.chain, target, writer, turn)
  } catch (error) {
    throw started.chain?.isMember ? yield* giveUp(started.chain, error) : error
  } finally {
    const { baton, chain } = started
    if (chain && !chain.isMember) yield* chain.clear()
    if (chain) yield* chain.close()
    if (baton) yield* quietly(baton.close())
  }
}

/** Calls the ordinary commit off if the change has become a new chain's first draft. */
function* decideOrStart(
  version: Version,
  target: Target,
  writer: Writer,
  turn: Turn,
  started: { baton?: Baton | undefined; chain?: Chain | undefined },
): ReturnType<Writer['decide']> {
  const changes = yield* writer.decide([version])
  const change = changes?.[0]
  if (!fits(version.bytes, target) || !fits(change, target) || !(yield* mayPassOn(turn))) return changes
  writer.check()
  started.baton = yield* quietly(turn.relay.raise())
  started.chain = started.baton && (yield* quietly(Chain.start(target, started.baton.entry, version)))
  return started.chain && (yield* started.chain.add(change, 0)) ? undefined : changes
}

function* join(chain: Chain, target: Target, writer: Writer, turn: Turn): Steps<void> {
  const { log } = chain
  const [before, count] = [log.draft, log.members.length]
  let changes: readonly Change[] | undefined
  try {
    yield* log.note('working', self().token)
    changes = yield* writer.decide([{ bytes: before }])
    // A call that changes nothing has still seen the draft, so it too must wait for it to land.
    const after = changes?.[0] === undefined ? before : changes[0]
    if (changes) writer.check()
    if (fits(after, target) && (yield* chain.add(after, count))) {
      if (!chain.hasRoom || !(yield* mayPassOn(turn))) yield* landAsHolder(chain, () => writer.landed())
      return yield* passOn(chain, target, writer, turn)
    }
  } catch (error) {
    if (chain.isMember) throw yield* giveUp(chain, error)
    yield* landForOthers(chain, target)
    throw error
  }
  // The change could not be a draft. It stands if the file now holds what it was made from.
  yield* landForOthers(chain, target)
  const decide: Writer['decide'] = ([version]) => {
    if (!isSameContent(version?.bytes, before)) throw changedError(target.path)
    return settle(changes)
  }
  if (changes) yield* commitFile(target, decidingBy(decide, writer))
}

function* passOn(chain: Chain, target: Target, writer: Writer, turn: Turn): Steps<void> {
  yield* writer.landed()
  yield* awaitEnd(chain, target, turn)
}

/** Its members answer for the chain, so a failure here is not this call's. */
function* landForOthers(chain: Chain, target: Target): Steps<void> {
  yield* quietly(landAsHolder(chain, () => settle(undefined)))
  yield* target.examine()
}

function* mayPassOn({ relay, deadline, isLast }: Turn): Steps<boolean> {
  return isLast() && deadline - clock() > LEAST_TIME_MS && (yield* quietly(relay.nextJoins())) === true
}

function fits(change: Change, { prior, settings: { mode } }: Target): change is Buffer {
  const keepsMode = mode === undefined || (mode & 0o7777) === ((prior?.mode ?? 0) & 0o7777)
  return Buffer.isBuffer(change) && change.length <= LARGEST_DRAFT && keepsMode
}

function decidingBy(decide: Writer['decide'], writer: Writer): Writer {
  return {
    kind: 'edit',
    decide,
    check: () => writer.check(),
    landed: () => writer.landed(),
    isFollowed: () => writer.isFollowed(),
  }
}
