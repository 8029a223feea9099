// What a worker does in a storm: it adds members to a set, moves money, and reads without a lock.
import { readFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { join } from 'node:path'
import type { Backend } from '@x/lock'
import { type Edit, loadContender } from '../contenders.js'

export const TOTAL = 1000
export const ACCOUNTS = ['checking.json', 'savings/account.json']

/** The shortest lease that each backend takes, in ms. */
export const LEASES: Record<string, number> = { lockfile: 300, advisory: 2000, postgres: 1000 }

/** The set goes on in a new file every few seconds, so that a long storm does not slow down as it grows. */
export const currentSet = (): string => `set-${Math.floor(Date.now() / 3000)}.json`

export interface News {
  /** An update was acknowledged, or failed and said that it had written nothing. */
  kind: 'added' | 'moved' | 'refused' | 'fault'
  text: string
}

const tell = (news: News): void => void process.send?.({ news })

/** Errors that the storm's own faults may cause. A writer that a deleted lock let in can look like an editor. */
const EXPECTED = ['ELOCKLOST', 'ELOCKTIMEOUT', 'EFILECHANGED']

interface Store {
  add(path: string, edit: Edit): Promise<unknown>
  both(paths: string[], edit: Edit): Promise<unknown>
}

/** Grants every request, which leaves the fence to protect the data alone. */
const noLock: Backend = {
  name: 'none',
  supports: { files: false, shared: false, sync: true },
  attempt: () => ({ release: () => {} }),
}

/** With `packages`, it uses those of that directory, and properly even in the control. */
export async function storeFor(backendName: string, packages?: string): Promise<Store> {
  if (backendName === 'naive' && !packages) return naiveStore()
  const load = (entry: string) =>
    packages ? createRequire(join(packages, 'index.js'))(entry) : import(entry)
  const { mutate, transaction }: typeof import('@x/atomic-json') = await load('@x/atomic-json')
  const name = backendName === 'naive' ? 'lockfile' : backendName
  const options = name in LEASES ? { [name === 'advisory' ? 'stale' : 'lease']: LEASES[name] } : undefined
  const backend: Backend = name === 'no lock' ? noLock : (await load(`@x/lock/${name}`))[name](options)
  return {
    add: (path, edit) => mutate(path, edit, { initial: [], lock: { backend, name: 'set' } }),
    both: (paths, edit) => transaction(paths, edit, { lock: { backend, name: 'money' } }),
  }
}

/** The control: no lock, no fence, and one file after the other. */
async function naiveStore(): Promise<Store> {
  const { update } = await loadContender('naive')
  const { writeFile } = process.getBuiltinModule('node:fs/promises')
  return {
    add: (path, edit) =>
      writeFile(path, '[]', { flag: 'wx' })
        .catch(() => {})
        .then(() => update(path, edit)),
    async both(paths, edit) {
      const documents = paths.map((path) => JSON.parse(readFileSync(path, 'utf8')))
      edit(documents)
      for (const [i, path] of paths.entries())
        await update(path, (document) => Object.assign(document, documents[i]))
    },
  }
}

function move([from, to]: { money: number; moves: number }[], amount: number): void {
  if (!from || !to) return
  if (from.money + to.money !== TOTAL || from.moves !== to.moves)
    tell({ kind: 'fault', text: 'the total was not conserved' })
  from.money -= amount
  to.money += amount
  from.moves++
  to.moves++
}

function readPlainly(path: string): void {
  try {
    JSON.parse(readFileSync(path, 'utf8'))
  } catch (error) {
    if (error instanceof SyntaxError) tell({ kind: 'fault', text: 'a reader saw a torn file' })
  }
}

export const stormTasks = {
  /** Never ends. `id` makes this worker's members unique. */
  async storm(name: string, dir: string, id: number, packages?: string | null): Promise<void> {
    const store = await storeFor(name, packages ?? undefined)
    const accounts = ACCOUNTS.map((file) => join(dir, file))
    for (let count = id; ; count++) {
      const [member, set, moving] = [`${id}.${count}`, join(dir, currentSet()), count % 8 === 0]
      try {
        if (moving)
          await store.both(id % 2 ? accounts : accounts.toReversed(), (both) => move(both, (count % 7) + 1))
        else await store.add(set, (members) => void members.push(member))
        tell({ kind: moving ? 'moved' : 'added', text: member })
      } catch (error) {
        const { code = '', committed, message } = error as NodeJS.ErrnoException & { committed?: unknown }
        const expected = EXPECTED.includes(code) || (name === 'postgres' && code !== '')
        if (!expected) tell({ kind: 'fault', text: name === 'naive' ? 'an update failed' : message })
        else if (!committed) tell({ kind: 'refused', text: member })
      }
      readPlainly([set, ...accounts][count % 3] as string)
    }
  },
}
