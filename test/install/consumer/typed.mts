import { createWriteStream, pinDirectory, transformFile } from '@x/atomic-file'
import writeFileAtomic from '@x/atomic-file/compat'
import { jsonFile } from '@x/atomic-json'
import { acquire, type Backend, type Holder, inspect } from '@x/lock'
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
// @ts-expect-error: the types are real, and not `any`
await acquire('data', { mode: 'read' })
