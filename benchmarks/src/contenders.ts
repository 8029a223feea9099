// Everything that is measured, behind one interface. Each loads its libraries only when it is used.
import fs from 'node:fs'
import { createRequire } from 'node:module'
import { dirname } from 'node:path'
import { pathToFileURL } from 'node:url'
import type { Backend } from '@x/lock'

// biome-ignore lint/suspicious/noExplicitAny: each workload has documents of its own shape
export type Edit = (document: any) => void

export interface Contender {
  /** Takes the lock, and gives the function that releases it. */
  lock(path: string): Promise<() => unknown>
  /** One durable read, edit and write of a JSON file. */
  update(path: string, edit: Edit): Promise<unknown>
  /** For one that keeps the document elsewhere: opens that before the timing, and writes the file after it. */
  connect?(path: string): void
  export?(path: string): void
}

export const BACKENDS = ['lockfile', 'flock', 'fcntl', 'advisory', 'postgres']

/** The default backend with the peer's durability, and no more. */
export const FILE_SYNC_ONLY = "lockfile, fsync: 'file'"

/** proper-lockfile's retries. `forever` costs nothing up front, as a large count would. */
const RETRIES = {
  'peer 100 ms': { forever: true, minTimeout: 100, factor: 2, maxTimeout: 1000 },
  'peer 10 ms': { forever: true, minTimeout: 10, maxTimeout: 10 },
  'peer 1 ms': { forever: true, minTimeout: 1, maxTimeout: 1 },
}
export const PEERS = Object.keys(RETRIES)

/** Other libraries for the same job, by their retry interval. No target is set against them. */
export const OTHERS = ['atomically 10 ms', 'atomically 1 ms', 'fs-safe 10 ms', 'fs-safe 1 ms']

/** With nobody in the way a library never retries, so its first setting stands for all. */
export const isRetuned = (name: string): boolean => PEERS.indexOf(name) > 0 || OTHERS.indexOf(name) % 2 === 1

/** `name` is one of `BACKENDS`, or the path of a module whose default export is a backend or makes one. */
export async function loadBackend(name: string, options?: object): Promise<Backend> {
  const known = BACKENDS.includes(name)
  const module = await import(known ? `@x/lock/${name}` : pathToFileURL(name).href)
  const made = module[known ? name : 'default']
  if (!made) throw new Error(`${name} must export a backend, or a function that makes one, as its default`)
  return typeof made === 'function' ? made(options) : made
}

export async function loadContender(name: string): Promise<Contender> {
  if (name === 'naive') return naive()
  if (name === 'sqlite') return (await import('./sqlite.js')).sqlite()
  if (name === FILE_SYNC_ONLY) return ours(await loadBackend('lockfile'), 'file')
  if (name === 'floor') return floor()
  if (!PEERS.includes(name) && !OTHERS.includes(name)) return ours(await loadBackend(name))
  const retries = RETRIES[name.replace(/^\S+/, 'peer') as keyof typeof RETRIES]
  if (name.startsWith('fs-safe')) return fsSafe(retries)
  return peer(retries, await loadWriter(PEERS.includes(name) ? 'write-file-atomic' : 'atomically'))
}

type Write = (path: string, text: string) => Promise<unknown>

/** Each replaces a file, and syncs that file but not its directory. */
export const WRITERS = ['@x/write-file-atomic', 'write-file-atomic', 'atomically']

export async function loadWriter(name: string): Promise<Write> {
  const module = await import(name)
  return name === 'atomically' ? module.writeFile : module.default
}

async function ours(backend: Backend, fsync?: 'file'): Promise<Contender> {
  const [{ acquire }, { mutate }] = await Promise.all([import('@x/lock'), import('@x/atomic-json')])
  return {
    lock: async (path) => (await acquire(path, { backend })).release,
    update: (path, edit) => mutate(path, edit, { fsync, lock: { backend, name: path } }),
  }
}

/** Reading directly is quicker than through the thread pool, so the peer gets that too. */
function edited(path: string, edit: Edit): string {
  const document = JSON.parse(fs.readFileSync(path, 'utf8'))
  edit(document)
  return `${JSON.stringify(document, null, 2)}\n`
}

function locked(lock: Contender['lock'], write: Write): Contender {
  return {
    lock,
    async update(path, edit) {
      const release = await lock(path)
      try {
        await write(path, edited(path, edit))
      } finally {
        await release()
      }
    },
  }
}

/** proper-lockfile around a writer that has no lock. */
async function peer(retries: object, write: Write): Promise<Contender> {
  const { lock } = await import('proper-lockfile')
  return locked((path) => lock(path, { retries }), write)
}

/** Its lock and its writer, with the peer's durability. Its JSON store would write through a Python process. */
async function fsSafe(retry: { minTimeout: number; maxTimeout: number }): Promise<Contender> {
  const [{ acquireFileLock }, { replaceFileAtomic }] = await Promise.all([
    import('@openclaw/fs-safe/file-lock'),
    import('@openclaw/fs-safe/atomic'),
  ])
  const payload = (): { createdAt: string } => ({ createdAt: new Date().toISOString() })
  const options = { retry, payload, timeoutMs: Infinity, managerKey: 'benchmark' }
  return locked(
    async (path) => (await acquireFileLock(path, options)).release,
    (filePath, content) => replaceFileAtomic({ filePath, content, syncTempFile: true }),
  )
}

/** The least that a durable update can do: a blocking flock(2) around bare system calls. */
function floor(): Contender {
  const { flockSync } = createRequire(import.meta.url)('fs-ext')
  const lock = (path: string): (() => void) => {
    const fd = fs.openSync(`${path}.lock`, 'a')
    flockSync(fd, 'ex')
    return () => fs.closeSync(fd)
  }
  const sync = (fd: number): void => {
    fs.fsyncSync(fd)
    fs.closeSync(fd)
  }
  return {
    lock: async (path) => lock(path),
    async update(path, edit) {
      const release = lock(path)
      const fd = fs.openSync(`${path}.tmp`, 'w', 0o600)
      fs.writeFileSync(fd, edited(path, edit))
      sync(fd)
      fs.renameSync(`${path}.tmp`, path)
      sync(fs.openSync(dirname(path), 'r'))
      release()
    },
  }
}

/** Read, patch, and rename a temporary file over the original, with no lock and no sync. */
function naive(): Contender {
  return {
    lock: async () => () => {},
    async update(path, edit) {
      const temporary = `${path}.${Math.random()}`
      await fs.promises.writeFile(temporary, edited(path, edit))
      await fs.promises.rename(temporary, path)
    },
  }
}
