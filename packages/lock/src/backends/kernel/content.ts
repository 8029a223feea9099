// What a kernel lock's file holds: one line of JSON that begins `{"x-lock":1,"backend":"NAME","state":N`.
// That header marks the file as this backend's, since flock and fcntl locks do not exclude each other.
// Every write starts at byte 0 and repeats it, because flock(1)'s users may empty the file at any moment.

import { DEFAULT_LEASE_MS } from '@x/core'
import { foreignError, otherBackendError } from '../../errors.js'
import { backendOf, formatRecord, RECORD_MAGIC, RECORD_VERSION } from '../../side/record.js'

export const RELEASED = '0'
/** An exclusive holder has not released. Its record follows, unless a grant that was never used has replaced it. */
export const HELD = '1'
/** Shared holders may have left notes in the side directory. */
export const NOTED = '2'
export type State = typeof RELEASED | typeof HELD | typeof NOTED

/** Enough for any backend's header. */
export const HEAD_BYTES = 72

/** The bytes of one backend's lock files. */
export class Content {
  readonly headers: Readonly<Record<State, Buffer>>
  private readonly opening: string
  private readonly lead: string
  private last: { at: number; label: string | undefined; bytes: Buffer } | undefined

  constructor(private readonly backend: string) {
    this.opening = `${RECORD_MAGIC}${RECORD_VERSION},"backend":"${backend}"`
    this.lead = `${this.opening},"state":`
    const header = (state: State): Buffer => Buffer.from(this.lead + state)
    this.headers = { [RELEASED]: header(RELEASED), [HELD]: header(HELD), [NOTED]: header(NOTED) }
  }

  isMarked(text: string): boolean {
    return text.startsWith(this.lead)
  }

  /** `undefined` for an empty file. Throws for one that is not this backend's. */
  stateOf(text: string, path: string): State | undefined {
    if (this.isMarked(text)) return text.charAt(this.lead.length) as State
    if (text === '') return undefined
    const backend = backendOf(text)
    if (backend && backend !== this.backend) throw otherBackendError(path, `a lock of the ${backend} backend`)
    throw foreignError(
      path,
      text.startsWith(RECORD_MAGIC) ? 'a damaged lock, or one of a later format' : 'not a lock',
    )
  }

  /** A whole line that names no holder, to cover `size` old bytes. */
  nameless(state: State, size = 0): Buffer {
    return padded(Buffer.from(`${this.lead}${state}}`), size)
  }

  /** An exclusive holder's record, to cover `size` old bytes. */
  record(label: string | undefined, size: number): Buffer {
    const { last } = this
    const at = Date.now()
    if (last?.at === at && last.label === label && last.bytes.length === size) return last.bytes
    const rest = Buffer.from(formatRecord(this.backend, 'exclusive', DEFAULT_LEASE_MS, label))
    const bytes = padded(Buffer.concat([this.headers[HELD], rest.subarray(this.opening.length, -1)]), size)
    this.last = { at, label, bytes }
    return bytes
  }
}

/** Ends the line, after enough spaces to fill `size`: truncating the file would cost far more. */
function padded(line: Buffer, size: number): Buffer {
  const bytes = Buffer.alloc(Math.max(size, line.length + 1), ' ')
  line.copy(bytes)
  bytes.write('\n', bytes.length - 1)
  return bytes
}
