// Everything that is read from Linux's /proc. It is never a disk, so every call here is direct.

import { codeOf } from '../errors.js'
import { fs } from '../fs.js'

/** What a missing, hidden or forbidden entry gives. Any other error says nothing about it, and is thrown. */
const UNREADABLE = ['ENOENT', 'ESRCH', 'EACCES', 'EPERM', 'ENOTDIR', 'EINVAL', 'ERR_ACCESS_DENIED']

function ifReadable(read: (path: string, encoding: 'utf8') => string, path: string): string | undefined {
  try {
    return read(path, 'utf8')
  } catch (error) {
    if (UNREADABLE.includes(codeOf(error) ?? '')) return undefined
    throw error
  }
}

const text = (path: string): string | undefined => ifReadable(fs.readFileSync, path)
const link = (path: string): string | undefined => ifReadable(fs.readlinkSync, path)

export interface Task {
  state: string
  threads: number
  /** Clock ticks from the boot to its start. */
  start: string
}

export function readTask(pid: number, thread: number): Task | undefined {
  const stat = text(`/proc/${pid}/task/${thread}/stat`)
  // The second field is the program's name, which may hold spaces and parentheses.
  const fields = stat?.slice(stat.lastIndexOf(')') + 2).split(' ', 20) ?? []
  const [state, threads, start] = [fields[0], fields[17], fields[19]]
  return state && start ? { state, threads: Number(threads), start } : undefined
}

export interface ProcIdentity {
  host: string | undefined
  boot: string
  namespace: string
  thread: number
  start: string
}

/** This thread, or `undefined` if /proc is missing or shows another PID namespace than ours. */
export function readSelf(): ProcIdentity | undefined {
  const [pid, , thread] = link('/proc/thread-self')?.split('/').map(Number) ?? []
  if (pid !== process.pid || !thread) return undefined
  // Under an outer namespace's /proc we have several pids, and the first can equal ours by chance.
  if (/^NSpid:\s+\d+\s+\d/m.test(text('/proc/self/status') ?? '')) return undefined
  const boot = text('/proc/sys/kernel/random/boot_id')?.replace(/[^0-9a-f]/g, '')
  const [pids, times] = ['pid', 'time'].map((kind) => link(`/proc/self/ns/${kind}`)?.replace(/\D/g, ''))
  const task = readTask(pid, thread)
  if (!boot || !pids || !task) return undefined
  const host = text('/proc/sys/kernel/hostname')?.trim()
  return { host, boot, namespace: `${pids}t${times ?? 0}`, thread, start: task.start }
}
