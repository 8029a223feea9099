import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join, resolve } from 'node:path'
import { postgresBin, startPostgres } from '../../test/support/postgres.js'
import { type Spawned, withWorkers } from './spawned.js'

/** A path that the user gave: npm runs its scripts in the package's directory, and not in theirs. */
export const userPath = (path: string): string => resolve(process.env.INIT_CWD ?? '.', path)

/** Where a run takes place, and who can take part. */
export interface Setting {
  dir: string
  available: string[]
  /** A new directory with one file in it. Gives the file's path. */
  newFile(content: string | Buffer): string
}

/** Makes a scratch directory, starts a throwaway PostgreSQL if that is wanted, and tries each contender. */
export async function inSetting<T>(
  parent: string | undefined,
  wanted: string[],
  use: (setting: Setting) => Promise<T>,
): Promise<T> {
  const dir = mkdtempSync(join(parent === undefined ? tmpdir() : userPath(parent), 'x-bench-'))
  const remove = (): void => rmSync(dir, { recursive: true, force: true, maxRetries: 10 })
  process.on('exit', remove).on('SIGINT', () => process.exit(130))
  const newFile = (content: string | Buffer): string => {
    const path = join(mkdtempSync(join(dir, 'run-')), 'data.json')
    writeFileSync(path, content, { mode: 0o600 })
    return path
  }
  const leaveOut = (name: string, why: string): undefined =>
    void console.error(`${name} is left out: ${why.split('\n')[0]}`)

  const server = !wanted.includes('postgres')
    ? undefined
    : postgresBin
      ? await startPostgres({ max_connections: 200 }).catch((error: Error) =>
          leaveOut('postgres', error.message),
        )
      : leaveOut('postgres', 'install PostgreSQL (apt-get install postgresql)')
  Object.assign(process.env, server?.env)
  try {
    const available: string[] = []
    await withWorkers(1, async ([worker]) => {
      // Never a server that we did not start.
      for (const name of wanted.filter((each) => each !== 'postgres' || server)) {
        await (worker as Spawned).run('prepare', name, newFile('{}')).then(
          () => available.push(name),
          (error: Error) => leaveOut(name, error.message),
        )
      }
    })
    return await use({ dir, available, newFile })
  } finally {
    await server?.stop()
  }
}
