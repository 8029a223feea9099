// Node can read neither ACLs nor extended attributes, so the system's tools carry them to a file's next version.
import type { Stats } from 'node:fs'
import { isGranted, NOT_PERMITTED, platform, type Steps, systemError, tolerate } from '@x/core'
import { chownAsPermitted, stagingMode } from './attributes.js'
import type { Target } from './target.js'

/** The user's own PATH could lead into the working directory. */
const PATH = '/usr/bin:/bin:/run/current-system/sw/bin'
/** A tool gets our descriptor and not our path, where it could create the file again after it had been swept. */
const STAGED = '/dev/fd/3'

/** Gives an empty staged file the prior version's ACL, or lack of one, and says whether it could. */
export function* carryAcl(target: Target, prior: Stats, fd: number): Steps<boolean> {
  const { io, original, settings } = target
  const { copyAcl, copyAttributes } = platform()
  const command = settings.preserve ? copyAttributes : copyAcl
  if (!settings.preserve && (!command || settings.keepMode === false)) return false
  // A caller that names the owner has decided who gets its rights.
  const isGivenAway = settings.keepOwner === false || settings.chown
  const own = isGivenAway ? prior : yield* chownAsPermitted(io, fd, prior.uid, prior.gid)
  const hasGroup = own.gid === prior.gid
  let isCopied = false
  if (command && (hasGroup || settings.preserve)) {
    // The tool must be able to open the file.
    yield* tolerate(io.fchmod(fd, 0o600), ...NOT_PERMITTED)
    const output = yield* run([...command, original, STAGED], fd, io.sync)
    const { size, mode } = yield* io.fstat(fd)
    // Some tools copy the content too, and some report a success having copied nothing.
    if (size > 0) yield* io.ftruncate(fd, 0)
    isCopied = output !== undefined && (mode & 0o777) === (prior.mode & 0o777)
  }
  if (settings.preserve === true && !isCopied) {
    const problem = command ? `"${command.join(' ')}" failed` : 'this system has no tool for that'
    const advice = 'Nothing was written. To write without them, leave out option "preserve".'
    throw systemError(
      'ENOTSUP',
      original,
      `cannot keep its ACL and extended attributes: ${problem}. ${advice}`,
    )
  }
  if (isCopied && hasGroup && own.uid === prior.uid) return true
  if ((copyAcl && (yield* rewriteAcl(target, prior, own, fd))) || (isCopied && hasGroup)) return true
  yield* tolerate(io.fchmod(fd, stagingMode(target)), ...NOT_PERMITTED)
  return false
}

/** For a file that changes hands: the ACL names its old owner and group, and the new group gains nothing. */
function* rewriteAcl({ io, original }: Target, prior: Stats, own: Stats, fd: number): Steps<boolean> {
  const acl = yield* run(['getfacl', '-cnpE', '--', original], fd, io.sync)
  const hasMask = acl?.includes('mask::')
  if (!acl || (!hasMask && own.gid !== prior.gid)) return false
  const entries = acl.trim().split('\n')
  if (hasMask && own.uid !== prior.uid) entries.push(`user:${prior.uid}:${(prior.mode >> 6) & 7}`)
  if (own.gid !== prior.gid) {
    const rights = /^group::(...)/m.exec(acl)?.[1] ?? '---'
    const common = [...rights].map((right, at) => (prior.mode & (4 >> at) ? right : '-')).join('')
    entries.push(`group:${prior.gid}:${rights}`, `group::${common}`)
  }
  return (yield* run(['setfacl', '--set', entries.join(), STAGED], fd, io.sync)) !== undefined
}

/** What the tool printed; `undefined` if it failed, is missing, or may not be run. */
function* run(
  [program = '', ...args]: readonly string[],
  fd: number,
  sync: boolean,
): Steps<string | undefined> {
  const { spawn, spawnSync } = process.getBuiltinModule('node:child_process')
  const options = {
    stdio: ['ignore', 'pipe', 'ignore', fd] as ['ignore', 'pipe', 'ignore', number],
    env: { PATH },
  }
  if (!isGranted({ name: 'run' })) return undefined
  try {
    if (sync) {
      const { status, stdout } = spawnSync(program, args, options)
      return status === 0 ? String(stdout) : undefined
    }
    let output = ''
    const child = spawn(program, args, options)
    child.stdout?.on('data', (text) => (output += text))
    return (yield new Promise((resolve) => child.on('error', resolve).on('close', resolve))) === 0
      ? output
      : undefined
  } catch {
    return undefined
  }
}
