import { clock, fs, type Io, platform, timers } from '@x/core'
import type { KernelFile } from './file.js'

/** Releases of one lock that come closer together than this are a loop. */
const LOOP_MS = 1

/**
 * Saves a loop over one lock from opening its file each time round. The file is kept unlocked, and only
 * until the event loop next turns. A lock that is taken now and then keeps nothing open.
 */
export class Spare {
  private file: KernelFile | undefined
  private lastPath: string | undefined
  private lastAt = 0
  private closing = false

  take(path: string): KernelFile | undefined {
    const { file } = this
    if (file?.path !== path) return undefined
    this.file = undefined
    return file
  }

  /** False if the caller is to close the file. */
  keep(io: Io, file: KernelFile): boolean {
    const now = clock()
    const looping = file.path === this.lastPath && now - this.lastAt < LOOP_MS
    this.lastPath = file.path
    this.lastAt = now
    // An open file stops Windows and network disks from removing its directory.
    if (!looping || this.file || !io.local || !platform().replacesOpenFiles) return false
    this.file = file
    if (!this.closing) timers().setImmediate(this.close)
    this.closing = true
    return true
  }

  private readonly close = (): void => {
    const { file } = this
    this.file = undefined
    this.closing = false
    try {
      if (file) fs.closeSync(file.fd)
    } catch {}
  }
}
