import { platform } from '../platform/index.js'
import { isGranted, probe } from '../probe.js'
import { shared } from '../registry.js'
import { wallClock } from '../time.js'

/** One thread of one process, told apart from every other that ever used the directory. */
export interface Owner {
  /** All of the rest, in a form that fits a file name. */
  token: string
  /** A hash of the host's name. */
  host: string
  /** Linux's boot id; without a /proc to trust, the platform's name. */
  boot: string
  /** The PID and time namespaces; without /proc, `NO_PROC`. */
  namespace: string
  pid: number
  /** The kernel's thread id; without /proc, Node's. */
  thread: number
  /** The thread's start in ticks since the boot; without /proc, a time in ms at which it was running. */
  start: string
}

export const NO_PROC = '0'

const TOKEN = /^([0-9a-f]{8})-([0-9a-z]{1,32})-([0-9t]{1,41})-([1-9]\d{0,9})-(\d{1,10})-(\d{1,20})$/

export function parseOwner(token: unknown): Owner | undefined {
  const match = typeof token === 'string' ? TOKEN.exec(token) : null
  if (!match) return undefined
  const [whole, host = '', boot = '', namespace = '', pid, thread, start = ''] = match
  if (Number(pid) >= 2 ** 31) return undefined
  return { token: whole, host, boot, namespace, pid: Number(pid), thread: Number(thread), start }
}

type Self = Owner & { hostName: string }
const thread = shared<{ self?: Self; salt: string; names: number }>('owner', {
  salt: Math.random().toString(36).slice(2, 10),
  names: 0,
})

/** This thread. Every copy of the package gives the same answer. */
export function self(): Self {
  if (thread.self) return thread.self
  const found = platform().identify?.() ?? {
    host: '',
    boot: platform().name,
    namespace: NO_PROC,
    thread: process.getBuiltinModule('node:worker_threads').threadId,
    start: String(wallClock()),
  }
  const hostName = found.host || nameOfHost()
  const host = fnv1a(hostName).toString(16).padStart(8, '0')
  const token = [host, found.boot, found.namespace, process.pid, found.thread, found.start].join('-')
  thread.self = { ...found, token, host, pid: process.pid, hostName }
  return thread.self
}

function nameOfHost(): string {
  const mayAsk = isGranted({ name: 'sys', kind: 'hostname' })
  return (mayAsk && probe(() => process.getBuiltinModule('node:os').hostname())) || 'unknown'
}

export function fnv1a(text: string): number {
  let hash = 0x811c9dc5
  for (const byte of Buffer.from(text)) hash = Math.imul(hash ^ byte, 0x01000193)
  return hash >>> 0
}

/** With the owner's token, makes a name that is never used again. */
export function nonce(): string {
  return thread.salt + (thread.names++).toString(36)
}
