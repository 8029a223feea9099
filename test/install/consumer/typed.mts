import { createWriteStream, type FileError, pinDirectory, transformFile, writeFile } from '@x/atomic-file'
import writeFileAtomic from '@x/atomic-file/compat'
import { type AtomicError, type FileError as JsonFileError, jsonFile, mutate } from '@x/atomic-json'
import { toml } from '@x/atomic-json/toml'
import { acquire, type Backend, type Holder, inspect, type LockError } from '@x/lock'
import { advisory } from '@x/lock/advisory'
import { fcntl } from '@x/lock/fcntl'
import { flock } from '@x/lock/flock'
import { lockfile } from '@x/lock/lockfile'
import { postgres } from '@x/lock/postgres'
import { race } from '@x/lock/testing'
import { terminalScripts } from '@x/shell-atomic'

export const backends: Backend[] = [lockfile(), flock(), fcntl(), advisory(), postgres()]
await using lock = await acquire('data', { backend: backends[0] })
export const holders: Holder[] = (await inspect('data')).holders
export const { changed } = await transformFile('data', (text) => text?.toUpperCase(), { lock })
export const { n }: { n: number } = await jsonFile<{ n: number }>('data.json').read()
export const rest = [createWriteStream, pinDirectory, writeFileAtomic.sync, race, terminalScripts]

// Each package has its own copy of these types.
await mutate('data', () => {}, { lock, format: toml() })
await mutate('data', () => {}, { lock: { backend: flock() } })
await writeFile('data', '', { lock: { backend: postgres(), name: 'data' } })
export const errors = (a: LockError, b: FileError): [AtomicError, JsonFileError] => [a, b]
// @ts-expect-error: a lock is not a backend
await mutate('data', () => {}, { lock: { backend: lock } })
// @ts-expect-error: the types are real, and not `any`
await acquire('data', { mode: 'read' })
