// Node can read neither ACLs nor extended attributes, so option `preserve` has the system's tool copy them.
import { NOT_PERMITTED, platform, type Steps, systemError, tolerate } from '@x/core'
import { stagingMode } from './attributes.js'
import type { Target } from './target.js'

/** Gives an empty staged file the prior version's ACL and extended attributes. */
export function* preserveAttributes(target: Target, fd: number): Steps<void> {
  const { io, prior, original, settings } = target
  if (!prior) return
  // The ACL's entry for the group must not apply to ours, and the tool must be able to open the file.
  yield* tolerate(io.fchown(fd, -1, prior.gid), ...NOT_PERMITTED)
  yield* tolerate(io.fchmod(fd, 0o600), ...NOT_PERMITTED)
  const problem = yield* copyAttributes(original, fd, io.sync)
  // Some tools copy the content too.
  if ((yield* io.fstat(fd)).size > 0) yield* io.ftruncate(fd, 0)
  if (problem === undefined) return
  if (settings.preserve === 'try')
    return yield* tolerate(io.fchmod(fd, stagingMode(target)), ...NOT_PERMITTED)
  const advice = 'Nothing was written. To write without them, leave out option "preserve".'
  throw systemError('ENOTSUP', original, `cannot keep its ACL and extended attributes: ${problem}. ${advice}`)
}

/**
 * Gives what went wrong, if anything. The tool gets our descriptor and not our path, where it would create
 * the file again after another writer had deleted it to stop us.
 */
function* copyAttributes(source: string, fd: number, sync: boolean): Steps<string | undefined> {
  const [program, ...flags] = platform().copyAttributes ?? []
  if (!program) return 'this system has no tool for that'
  const { spawn, spawnSync } = process.getBuiltinModule('node:child_process')
  const args = [...flags, source, '/dev/fd/3']
  const options = { stdio: ['ignore', 'ignore', 'ignore', fd] as ('ignore' | number)[], env: {} }
  const status = sync
    ? spawnSync(program, args, options).status
    : yield new Promise((resolve) => spawn(program, args, options).on('error', resolve).on('exit', resolve))
  return status === 0 ? undefined : `"${program} ${flags.join(' ')}" failed`
}
