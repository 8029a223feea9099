import { type Io, NOT_PERMITTED } from './io.js'
import { paths } from './paths.js'
import { euid, variable } from './probe.js'
import { type Steps, tolerate } from './steps.js'

const SETGID = 0o2000

/**
 * Under sudo, who should own what we create in `directory`: the invoking user, if it is that user's. Left
 * to root, a private file or directory would lock them out of their own home.
 */
export function* sudoOwner(io: Io, directory: string): Steps<{ uid: number; gid: number } | undefined> {
  if (euid() !== 0 || !variable('SUDO_UID')) return undefined
  const found = yield* io.lstat(directory)
  if (!found || found.uid === 0 || found.uid !== Number(process.env.SUDO_UID)) return undefined
  return {
    uid: found.uid,
    gid: found.mode & SETGID ? found.gid : Number(variable('SUDO_GID') ?? found.gid),
  }
}

/** Gives what we have just created at `path` to its `sudoOwner`, if it has one. Follows no link. */
export function* giveToSudoUser(io: Io, path: string): Steps<void> {
  const owner = yield* sudoOwner(io, paths.dirname(path))
  if (owner) yield* tolerate(io.lchown(path, owner.uid, owner.gid), 'ENOENT', ...NOT_PERMITTED)
}

/** Creates a directory and its missing parents. Gives those that it made, outermost first. */
export function* makeDirectories(io: Io, directory: string, mode: number): Steps<string[]> {
  const parents: string[] = []
  let made: boolean | undefined
  // A call that wrote nothing removes the directories that it made, so a parent can go again.
  for (let tries = 1; made === undefined; tries++) {
    made = yield* tolerate(io.mkdir(directory, mode), tries < 10 ? 'ENOENT' : '')
    const parent = paths.dirname(directory)
    if (made === undefined && parent !== directory)
      parents.push(...(yield* makeDirectories(io, parent, mode)))
  }
  if (!made) return parents
  yield* giveToSudoUser(io, directory)
  return [...parents, directory]
}
