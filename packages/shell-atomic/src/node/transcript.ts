import type { Socket } from 'node:net'
import { StringDecoder } from 'node:string_decoder'

/** Keeps a stream's bytes up to a limit. Past that it keeps the start and the end, which are what people read. */
export class Transcript {
  readonly #half: number
  readonly #head: Buffer[] = []
  #tail: Buffer[] = []
  #tailLength = 0
  #total = 0
  /** Gives what was kept. From then on the output of background jobs is dropped, so that they neither block nor die. */
  readonly end: () => string | Buffer

  /** `tell` gets all of the output as it comes. */
  constructor(stream: Socket, limit: number, isBytes: boolean, tell?: (output: string | Buffer) => void) {
    this.#half = Math.ceil(limit / 2)
    const decoder = new StringDecoder()
    stream.on('data', (chunk) => {
      this.#add(chunk)
      tell?.(isBytes ? chunk : decoder.write(chunk))
    })
    this.end = () => {
      stream.removeAllListeners('data').resume().unref()
      tell?.(decoder.end())
      if (this.truncated) this.#trim()
      const gap = this.truncated ? `\n[${this.#total - 2 * this.#half} bytes left out]\n` : ''
      const bytes = Buffer.concat([...this.#head, Buffer.from(gap), ...this.#tail])
      return isBytes ? bytes : bytes.toString()
    }
  }

  get truncated(): boolean {
    return this.#total > 2 * this.#half
  }

  #add(chunk: Buffer): void {
    const room = Math.max(0, this.#half - this.#total)
    this.#total += chunk.length
    if (room > 0) this.#head.push(chunk.subarray(0, room))
    if (room >= chunk.length) return
    this.#tail.push(chunk.subarray(room))
    this.#tailLength += chunk.length - room
    if (this.#tailLength > 2 * this.#half) this.#trim()
  }

  #trim(): void {
    this.#tail = [Buffer.concat(this.#tail).subarray(this.#tailLength - this.#half)]
    this.#tailLength = this.#half
  }
}
