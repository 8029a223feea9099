import { codeOf } from '../errors.js'
import { platform } from '../platform/index.js'
import { probe } from '../probe.js'
import { wallClock } from '../time.js'
import { NO_PROC, type Owner, self } from './owner.js'

/** What an owner's pid proves. A stopped owner is alive. */
export type Liveness = 'running' | 'stopped' | 'dead' | 'unknown'

/** `local` says that the owner's file was found on a local disk. */
export function liveness(owner: Owner | undefined, local: boolean): Liveness {
  if (owner?.token === self().token) return 'running'
  if (!owner || !sharesPids(owner, local)) return 'unknown'
  const { pid, thread, start } = owner
  const task = platform().describe?.(pid, thread)
  if (task) return task.start === start ? task.state : 'dead'
  if (!exists(pid)) return 'dead'
  // /proc can hide other users' processes, so a thread is only missing if its process can be seen.
  return thread !== pid && platform().describe?.(pid, pid) ? 'dead' : 'unknown'
}

/** Whether the owner's pid means here what it meant there. */
function sharesPids(owner: Owner, local: boolean): boolean {
  const me = self()
  if (owner.boot !== me.boot || owner.namespace !== me.namespace) return false
  // Machines restored from one snapshot have one boot id, and can meet on a network disk.
  if (me.namespace !== NO_PROC) return local || owner.host === me.host
  return local && owner.host === me.host && platform().hasOnePidSpace
}

function exists(pid: number): boolean {
  try {
    return process.kill(pid, 0)
  } catch (error) {
    return codeOf(error) !== 'ESRCH'
  }
}

/**
 * Whether the owner went down with an earlier boot of this machine. A virtual machine or an NFS client
 * also brings another boot id to a local disk, but it has been heard from since we started.
 */
export function predatesBoot(owner: Owner, local: boolean, heardAt: number): boolean {
  const me = self()
  if (!local || owner.host !== me.host || owner.boot === me.boot) return false
  if (owner.namespace === NO_PROC || me.namespace === NO_PROC) return false
  return probe(() => heardAt < wallClock() - process.getBuiltinModule('node:os').uptime() * 1000) ?? false
}
