// Moving `current`, which a publish and a rollback both do under the publish lock.
import { aBoolean, aSignal, createFile, quietly, type Rule, type Steps } from '@x/core'
import { LockError } from '@x/lock'
import { markCommitted } from '../commit/errors.js'
import { isInDoubt, renameOver } from '../commit/rename.js'
import type { Releases } from './layout.js'

export interface ReleaseOptions {
  /** With `false` a switch is still atomic, but a power cut can lose it or leave the release damaged. */
  fsync?: boolean | undefined
  /** Calls it off, with the signal's reason, at any time before it changes anything. */
  signal?: AbortSignal | undefined
}

export const RELEASE_RULES: Record<keyof ReleaseOptions, Rule> = { fsync: aBoolean, signal: aSignal }

/** Call it before a switch, so that no cleanup finds the outgoing release neither current nor kept. */
export function* keepCurrent(releases: Releases): Steps<void> {
  const outgoing = yield* releases.readCurrent()
  if (!outgoing) return
  const place = ((yield* releases.list()).keepers[0]?.place ?? 0) + 1
  yield* createFile(releases.io, releases.sidecar(outgoing, `kept-${place}`))
}

/** Renames the link of the build `name`, which leads to the release `to`, over `current`. */
export function* switchTo(releases: Releases, name: string, to: string): Steps<void> {
  const { io, current } = releases
  // Refuses to replace what is not ours.
  yield* releases.readCurrent()
  try {
    if (yield* renameOver(io, releases.sidecar(name, 'next'), current)) return
  } catch (error) {
    throw isInDoubt(io, error) ? markCommitted(error, 'unknown') : error
  }
  const lost = lostError(releases.directory(to))
  if (io.local) throw lost
  // NFS repeats a request whose answer went astray, and the repeat of a rename finds no source.
  if ((yield* quietly(releases.readCurrent())) !== to) throw markCommitted(lost, 'unknown')
}

export function lostError(directory: string): LockError {
  const problem = `The build in ${directory} lost its pin, and another publish took it for abandoned.`
  return new LockError('ELOCKLOST', directory, `${problem} Build again, without blocking the event loop.`)
}
