import { readFile } from 'node:fs/promises'
import { transformFile } from '@x/atomic-file'

/** Gives the file's text. Of all the processes that find it missing, only one calls `make`. */
export async function cached(file, make) {
  try {
    // A reader needs no lock: the file is there whole, or not at all.
    return await readFile(file, 'utf8')
  } catch (error) {
    if (error.code !== 'ENOENT') throw error
  }
  // Look again under the lock, since another process may have filled it while we waited.
  await transformFile(file, (text) => text ?? make(), { lock: { timeout: 600_000 } })
  return readFile(file, 'utf8')
}
