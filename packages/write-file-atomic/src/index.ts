// write-file-atomic's module: one CommonJS function, with the same properties.
import writeFileAtomic from '@x/atomic-file/compat'
import { fs } from '@x/core'

export type { Options } from '@x/atomic-file/compat'
export const sync: typeof writeFileAtomic.sync = writeFileAtomic.sync

/** A new name beside `filename`. The original exports this and the next; no write here uses them. */
export function _getTmpname(filename: string): string {
  return `${filename}.${Math.floor(Math.random() * 2 ** 32)}`
}

/** Gives a function that removes the file, and never throws. */
export function _cleanupOnExit(tmpfile: string | (() => string)): () => void {
  return () => {
    try {
      fs.unlinkSync(typeof tmpfile === 'function' ? tmpfile() : tmpfile)
    } catch {}
  }
}

export default Object.assign(writeFileAtomic, { _getTmpname, _cleanupOnExit }) as typeof writeFileAtomic
