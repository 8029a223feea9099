// Everything that is read from Linux's /proc. It is never a disk, so every call here is direct.

import { codeOf } from '../errors.js'
import { fs } from '../fs.js'
import { isRefusal, probe } from '../probe.js'
import type { Identity, Task } from './platform.js'

/** What a missing, hidden or forbidden entry gives. Any other error says nothing about it, and is thrown. */
const UNREADABLE = ['ENOENT', 'ESRCH', 'EACCES', 'EPERM', 'ENOTDIR', 'EINVAL']

function read(path: string, how: (path: string, encoding: 'utf8') => string = fs.readFileSync): string {
  try {
    return how(path, 'utf8')
  } catch (error) {
    if (UNREADABLE.includes(codeOf(error) ?? '') || isRefusal(error)) return ''
    throw error
  }
}

export function describe(pid: number, thread: number): Task | undefined {
  const stat = read(`/proc/${pid}/task/${thread}/stat`)
  // The fields from the third on. The second is a name, which may hold anything.
  const { 0: state, 1: parent, 17: threads, 19: start } = stat.slice(stat.lastIndexOf(')') + 2).split(' ', 20)
  if (!start) return undefined
  // A zombie's other threads may still be finishing a write.
  const isDead = (state === 'Z' || state === 'X') && Number(threads) <= 1
  return { state: isDead ? 'dead' : state === 'T' ? 'stopped' : 'running', start, parent: Number(parent) }
}

export function ancestors(): number[] {
  const pids: number[] = []
  for (let pid = process.ppid; pid > 0 && !pids.includes(pid); pid = describe(pid, pid)?.parent ?? 0)
    pids.push(pid)
  return pids
}

export function descriptorLimit(): number | undefined {
  return Number(/open files +(\d+)/.exec(probe(() => read('/proc/self/limits')) ?? '')?.[1]) || undefined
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
  const [pid, , thread] = read('/proc/thread-self', fs.readlinkSync).split('/').map(Number)
  if (pid !== process.pid || !thread) return undefined
  // Under an outer namespace's /proc we have several pids, and the first can equal ours by chance.
  if (/^NSpid:\s+\d+\s+\d/m.test(read('/proc/self/status'))) return undefined
  const boot = read('/proc/sys/kernel/random/boot_id').replace(/[^0-9a-f]/g, '')
  const pids = read('/proc/self/ns/pid', fs.readlinkSync).replace(/\D/g, '')
  const times = read('/proc/self/ns/time', fs.readlinkSync).replace(/\D/g, '')
  const task = describe(pid, thread)
  if (!boot || !pids || !task) return undefined
  const host = read('/proc/sys/kernel/hostname').trim()
  return { host, boot, namespace: `${pids}t${times || 0}`, thread, start: task.start }
}
