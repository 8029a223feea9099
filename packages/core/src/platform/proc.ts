// Everything that is read from Linux's /proc. It is never a disk, so every call here is direct.

import { codeOf } from '../errors.js'
import { fs } from '../fs.js'
import { isRefusal, probe } from '../probe.js'
import type { Identity, Task } from './platform.js'

/** What a missing, hidden or forbidden entry gives. Any other error says nothing about it, and is thrown. */
const UNREADABLE = ['ENOENT', 'ESRCH', 'EACCES', 'EPERM', 'ENOTDIR', 'EINVAL']

function ifReadable(read: (path: string, encoding: 'utf8') => string, path: string): string | undefined {
  try {
    return read(path, 'utf8')
  } catch (error) {
    if (UNREADABLE.includes(codeOf(error) ?? '') || isRefusal(error)) return undefined
    throw error
  }
}

const text = (path: string): string | undefined => ifReadable(fs.readFileSync, path)
const link = (path: string): string | undefined => ifReadable(fs.readlinkSync, path)

/** The fields of a `stat` file from the third on. The second is a name, which may hold anything. */
function readStat(directory: string): string[] {
  const stat = text(`${directory}/stat`)
  return stat?.slice(stat.lastIndexOf(')') + 2).split(' ', 20) ?? []
}

export function describe(pid: number, thread: number): Task | undefined {
  const { 0: state, 17: threads, 19: start } = readStat(`/proc/${pid}/task/${thread}`)
  if (!start) return undefined
  // A zombie's other threads may still be finishing a write.
  const isDead = (state === 'Z' || state === 'X') && Number(threads) <= 1
  return { state: isDead ? 'dead' : state === 'T' ? 'stopped' : 'running', start }
}

export function ancestors(): number[] {
  const pids: number[] = []
  for (let pid = process.ppid; pid > 0 && !pids.includes(pid); pid = Number(readStat(`/proc/${pid}`)[1]))
    pids.push(pid)
  return pids
}

/** Where `hasOpen` last found its file. A waiter asks about the same one at every poll. */
let lastFound = ''

/** Whether the process has that inode open. `undefined` if it is another user's, or is exiting. */
export function hasOpen(pid: number, inode: bigint): boolean | undefined {
  const directory = `/proc/${pid}/fd`
  const leadsToIt = (fd: string): boolean => {
    lastFound = fd
    return fs.statSync(`${directory}/${fd}`, { bigint: true, throwIfNoEntry: false })?.ino === inode
  }
  return probe(() => {
    if (lastFound && leadsToIt(lastFound)) return true
    const fds = fs.readdirSync(directory)
    return fds.length > 0 ? fds.some(leadsToIt) : undefined
  })
}

/** This thread, or `undefined` if /proc is missing or shows another PID namespace than ours. */
export function identify(): Identity | undefined {
  const [pid, , thread] = link('/proc/thread-self')?.split('/').map(Number) ?? []
  if (pid !== process.pid || !thread) return undefined
  // Under an outer namespace's /proc we have several pids, and the first can equal ours by chance.
  if (/^NSpid:\s+\d+\s+\d/m.test(text('/proc/self/status') ?? '')) return undefined
  const boot = text('/proc/sys/kernel/random/boot_id')?.replace(/[^0-9a-f]/g, '')
  const [pids, times] = ['pid', 'time'].map((kind) => link(`/proc/self/ns/${kind}`)?.replace(/\D/g, ''))
  const task = describe(pid, thread)
  if (!boot || !pids || !task) return undefined
  const host = text('/proc/sys/kernel/hostname')?.trim()
  return { host, boot, namespace: `${pids}t${times ?? 0}`, thread, start: task.start }
}
