import { codeOf } from '../errors.js'
import { readTask } from '../platform/proc.js'
import { clock } from '../time.js'
import { NO_PROC, type Owner, self } from './owner.js'

/** What can be proved about an owner. A stopped one is alive. */
export type Liveness = 'running' | 'stopped' | 'dead' | 'unknown'

/** `local` says that the owner's file was found on a local disk. */
export function liveness(owner: Owner, local: boolean): Liveness {
  if (owner.token === self().token) return 'running'
  if (!sharesPids(owner, local)) return 'unknown'
  if (owner.namespace === NO_PROC) return exists(owner.pid) ? 'unknown' : 'dead'

  const task = readTask(owner.pid, owner.thread)
  if (!task) {
    // /proc can hide other users' processes, so a thread is only missing if its process can be seen.
    if (!exists(owner.pid)) return 'dead'
    return owner.thread !== owner.pid && readTask(owner.pid, owner.pid) ? 'dead' : 'unknown'
  }
  if (task.start !== owner.start) return 'dead'
  // A zombie's other threads may still be finishing a write.
  if ((task.state === 'Z' || task.state === 'X') && task.threads <= 1) return 'dead'
  return task.state === 'T' ? 'stopped' : 'running'
}

/** Whether the owner's pid means here what it meant there. */
function sharesPids(owner: Owner, local: boolean): boolean {
  const me = self()
  if (owner.boot !== me.boot || owner.namespace !== me.namespace) return false
  // Machines restored from one snapshot have one boot id, and can meet on a network disk.
  if (me.namespace !== NO_PROC) return local || owner.host === me.host
  // Linux without /proc could be any container.
  return local && owner.host === me.host && (me.boot === 'darwin' || me.boot === 'win32')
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
  return heardAt < Date.now() - process.getBuiltinModule('node:os').uptime() * 1000
}

const VOUCH_MS = 1000
let vouched: { token: string; until: number } | undefined

/**
 * Without /proc, asks ps(1) whether the process with the owner's pid is old enough to be the owner.
 * That takes a fork, so it is asked only of an owner whose lease has run out.
 */
export function psVouchesFor(owner: Owner, local: boolean): boolean {
  if (owner.boot !== 'darwin' || owner.thread !== 0 || !sharesPids(owner, local)) return false
  if (vouched?.token === owner.token && clock() < vouched.until) return true
  const { stdout } = process
    .getBuiltinModule('node:child_process')
    .spawnSync('/bin/ps', ['-o', 'state=', '-o', 'etime=', '-p', String(owner.pid)], { encoding: 'utf8' })
  const match = /^\s*[^Z\s]\S*\s+(?:(?:(\d+)-)?(\d+):)?(\d+):(\d+)\s*$/.exec(stdout ?? '')
  if (!match) return false
  const [days = 0, hours = 0, minutes = 0, seconds = 0] = match.slice(1).map((part) => Number(part ?? 0))
  const age = (((days * 24 + hours) * 60 + minutes) * 60 + seconds) * 1000
  // ps counts whole seconds.
  if (Date.now() - age > Number(owner.start) + 2000) return false
  vouched = { token: owner.token, until: clock() + VOUCH_MS }
  return true
}
