// Finds and ends what a shell has started. The shell leads a session and a process group of its own.
import { execFileSync } from 'node:child_process'
import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'

interface Process {
  pid: number
  parent: number
  group: number
  /** Its session where the system tells, and else its process group. */
  leader: number
  name: string
}

function describe(name: string, numbers: (string | undefined)[]): Process {
  const [pid = 0, parent = 0, group = 0, leader = 0] = numbers.map(Number)
  return { pid, parent, group, leader, name }
}

function fromProc(pid: string): Process[] {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, 'latin1')
    const end = stat.lastIndexOf(')')
    const [state, parent, group, leader] = stat.slice(end + 2).split(' ')
    const name = stat.slice(stat.indexOf('(') + 1, end)
    return state === 'Z' ? [] : [describe(name, [pid, parent, group, leader])]
  } catch {
    return []
  }
}

/** Where ps is refused too, only the process group can be reached. */
function fromPs(): Process[] {
  try {
    const table = execFileSync('/bin/ps', ['-A', '-o', 'pid=,ppid=,pgid=,state=,comm='], { encoding: 'utf8' })
    const rows = table.matchAll(/^ *(\d+) +(\d+) +(\d+) +[^Z ]\S* +(.*)$/gm)
    return [...rows].map(([, pid, parent, group, name = '']) => describe(name, [pid, parent, group, group]))
  } catch {
    return []
  }
}

/** The living processes that `isRoot` accepts, and their descendants. */
function family(isRoot: (each: Process) => boolean): Process[] {
  const all = existsSync('/proc/self/stat')
    ? readdirSync('/proc').flatMap((name) => (/^\d+$/.test(name) ? fromProc(name) : []))
    : fromPs()
  const found = new Set(all.filter(isRoot))
  for (const { pid } of found) for (const each of all) if (each.parent === pid) found.add(each)
  return [...found]
}

export const startedBy = (shell: number): Process[] => family(({ leader }) => leader === shell)

/** Whether the process, or the group for a negative number, was there to be signalled. */
export function send(pid: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(pid, signal)
  } catch {
    return false
  }
}

export function killTree(shell: number, others: Process[] = []): void {
  send(-shell, 'SIGSTOP')
  const known = new Set(others.map(({ pid }) => pid))
  for (const { pid } of family((each) => each.leader === shell || known.has(each.pid))) send(pid, 'SIGKILL')
  send(-shell, 'SIGKILL')
}

/** How long the command's programs have to end by themselves, and how much longer its EXIT trap has. */
const programGrace = 1000
const trapGrace = 3000

/**
 * Ends a command and all that it started. A shell runs a trap only once its program has ended, so those that ignore
 * SIGTERM are killed first, and the shell later. Ours takes SIGVTALRM for SIGTERM, which the command may have trapped.
 */
export async function endTree(shell: number, exited: Promise<unknown>): Promise<void> {
  let isOver = false
  const note = (): boolean => (isOver = true)
  exited.then(note, note)
  const first = startedBy(shell).filter(({ pid }) => pid !== shell)
  const programs = (): Process[] => family(({ pid }) => first.some((each) => each.pid === pid))
  const waitFor = async (isDone: () => boolean, limit: number): Promise<void> => {
    for (let waited = 0; waited < limit && !isDone(); waited += 25) await sleep(25)
  }

  // The group first and at once, or the shell could go on to its next line when its program ends.
  for (const signal of ['SIGTERM', 'SIGCONT'] as const) {
    send(-shell, signal)
    for (const { pid, group } of first) if (group !== shell) send(pid, signal)
  }
  await waitFor(() => isOver && programs().length === 0, programGrace)
  const stubborn = programs()
  if (!isOver && stubborn.length > 0) send(shell, 'SIGVTALRM')
  for (const { pid } of stubborn) send(pid, 'SIGKILL')
  await waitFor(() => isOver, trapGrace)
  killTree(shell, stubborn)
  await waitFor(() => startedBy(shell).length + programs().length === 0, programGrace)
}
