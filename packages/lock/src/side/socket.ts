// A pid means nothing in another container, but a unix socket crosses PID and network namespaces, and the
// kernel answers for its owner: a paused one still accepts, and a dead one refuses.
import type { Stats } from 'node:fs'
import type { Socket } from 'node:net'
import type { Worker } from 'node:worker_threads'
import {
  codeOf,
  type Entry,
  fnv1a,
  fs,
  type Io,
  newEntry,
  nonce,
  type Owner,
  parseEntries,
  platform,
  probe,
  quietly,
  READ_PLAINLY,
  type Steps,
  settle,
} from '@x/core'

/** Opens a name, even a socket's, without opening the file. */
const O_PATH = 0o10000000
/** Each costs a descriptor. A thread's further holds go by their leases. */
const MOST_SOCKETS = 64
let listening = 0

const net = () => process.getBuiltinModule('node:net')
const ignore = (): void => {}

/** A socket that was copied, or is seen through another overlay, refuses too. Its name says where it works. */
const placeOf = ({ dev, ino, birthtimeMs }: Stats): number => fnv1a(`${dev} ${ino} ${birthtimeMs}`)

/** A network disk's or a virtual machine's sockets belong to another kernel. */
const worksOn = (io: Io): boolean => io.local && platform().pathOf !== undefined

export const canListen = (io: Io): boolean => worksOn(io) && listening < MOST_SOCKETS

/** Adds a `socket` entry to the directory, which must be unlinked before it is closed. It never waits. */
export function listen(side: string, lease: number): { path: string; close(): void } {
  const visitors = new Set<Socket>()
  const server = net().createServer((visitor) => {
    visitors.add(visitor.unref().on('error', ignore).resume())
    visitor.on('close', () => visitors.delete(visitor))
  })
  const fd = fs.openSync(side, READ_PLAINLY)
  try {
    const { path } = newEntry(side, 'socket', lease, placeOf(fs.fstatSync(fd)))
    // A socket's path holds 108 bytes, and it refuses until it listens: so it starts as a claim of nobody's,
    // which the next holder deletes if we are killed.
    const draft = `${platform().pathOf?.(fd)}/claim.1.0.1000.0-0-0-0-0-0.${nonce()}`
    server.on('error', ignore).listen({ path: draft, exclusive: true, writableAll: true }).unref()
    fs.renameSync(draft, path)
    listening++
    const close = (): void => {
      listening--
      server.close()
      for (const visitor of visitors) visitor.destroy()
    }
    return { path, close }
  } catch (error) {
    server.close(ignore)
    throw error
  } finally {
    probe(() => fs.closeSync(fd))
  }
}

function* socketsOf(io: Io, side: string, owner: Owner): Steps<Entry[]> {
  const directory = worksOn(io) && (yield* io.lstat(side))
  if (!directory) return []
  const all = parseEntries(side, yield* io.readdir(side), ['socket'])
  return all.filter((entry) => entry.owner?.token === owner.token && entry.number === placeOf(directory))
}

/** Calls `use` with a path that is short enough, and that leads through no link. */
function* reach<T>(io: Io, socket: Entry, use: (path: string) => T | Promise<T>): Steps<T> {
  const fd = yield* io.open(socket.path, O_PATH | READ_PLAINLY)
  try {
    return yield* settle(use(platform().pathOf?.(fd) as string))
  } finally {
    yield* io.close(fd)
  }
}

/** True if the owner is alive, and false if it is dead. `undefined` if it has no socket, or no answer came. */
export function* isListening(io: Io, side: string, owner: Owner): Steps<boolean | undefined> {
  const [socket] = yield* socketsOf(io, side, owner)
  if (!socket) return undefined
  const answer = yield* reach<string | undefined>(io, socket, io.sync ? knockSync : knock)
  // A paused owner accepts until its backlog is full.
  if (answer === 'OK' || answer === 'EAGAIN') return true
  // Other runtimes give this code for a full backlog too, and a living owner unlinks before it closes.
  const isRefused = answer === 'ECONNREFUSED' && !process.versions.bun && !process.versions.deno
  return isRefused && (yield* io.lstat(socket.path)) ? false : undefined
}

function knock(path: string): Promise<string | undefined> {
  return new Promise((resolve) => {
    const socket = net().connect(path, () => {
      socket.destroy()
      resolve('OK')
    })
    socket.on('error', (error) => resolve(codeOf(error)))
  })
}

const ANSWERS = [undefined, 'OK', 'EAGAIN', 'ECONNREFUSED', 'other']
const KNOCKER = `const get=process.getBuiltinModule;get("worker_threads").parentPort.on("message",([path,cell,answers])=>{
const say=a=>{cell[0]=answers.includes(a)?answers.indexOf(a):4;Atomics.notify(cell,0);s.destroy()},
s=get("net").connect(path,()=>say("OK")).on("error",e=>say(e.code||4))})`
let knocker: Worker | undefined

/** Node cannot connect without an event loop, so a blocked thread asks another. */
function knockSync(path: string): string | undefined {
  const { Worker } = process.getBuiltinModule('node:worker_threads')
  knocker ??= new Worker(KNOCKER, { eval: true, execArgv: [], env: {} }).on('error', ignore)
  knocker.unref()
  const cell = new Int32Array(new SharedArrayBuffer(4))
  knocker.postMessage([path, cell, ANSWERS])
  Atomics.wait(cell, 0, 0, 1000)
  return ANSWERS[cell[0] as number]
}

/** Calls `wake` once the owner dies or lets go. Gives the function that stops that, or `undefined` if it cannot. */
export function* watchOwner(
  io: Io,
  side: string,
  owner: Owner,
  wake: () => void,
): Steps<(() => void) | undefined> {
  const [socket] = (yield* quietly(socketsOf(io, side, owner))) ?? []
  const connect = (path: string) => {
    // A connection that fails is no news: waking for it would turn the caller's poll into a spin.
    const connection = net().connect(path, () => connection.on('close', wake).resume())
    connection.on('error', ignore).unref()
    return () => void connection.off('close', wake).destroy()
  }
  return socket && (yield* quietly(reach(io, socket, connect)))
}
