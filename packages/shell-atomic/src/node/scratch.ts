// The directory of a terminal that was given none.
import { createHash } from 'node:crypto'
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readlinkSync, rmSync } from 'node:fs'
import { homedir, hostname, tmpdir } from 'node:os'
import { join, resolve } from 'node:path'
import { send } from './guard.js'
import { own } from './stored.js'

/** The same for all hosts that know each other by the same process ids. */
function prefix(): string {
  const namespace = existsSync('/proc/self/ns/pid') ? readlinkSync('/proc/self/ns/pid') : ''
  return `shell-atomic-${createHash('sha256').update(`${hostname()}${namespace}`).digest('hex').slice(0, 8)}-`
}

/** First clears what hosts left that died together with their watchers. */
function makeIn(parent: string): string {
  const start = prefix()
  for (const name of readdirSync(parent).filter((each) => each.startsWith(start))) {
    const [path, host] = [join(parent, name), Number.parseInt(name.slice(start.length), 10)]
    if (own(path) && !send(host, 0)) rmSync(path, { recursive: true, force: true })
  }
  return mkdtempSync(join(parent, `${start}${process.pid}-`))
}

/** Commands and cleaners empty the temporary directory, so that is only for a user who has no home to write in. */
export function makeScratch(): string {
  try {
    const parent = resolve(homedir(), process.env.XDG_STATE_HOME || '.local/state', 'shell-atomic')
    if (own(`${homedir()}/.`)) {
      mkdirSync(parent, { recursive: true, mode: 0o700 })
      return makeIn(parent)
    }
  } catch {}
  return makeIn(resolve(tmpdir()))
}
