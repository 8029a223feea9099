/** Keeps a stream's bytes up to a limit. Past that it keeps the start and the end, which are what people read. */
export class Transcript {
  readonly #half: number
  readonly #head: Buffer[] = []
  #tail: Buffer[] = []
  #tailLength = 0
  #total = 0

  constructor(limit: number) {
    this.#half = Math.ceil(limit / 2)
  }

  get truncated(): boolean {
    return this.#total > 2 * this.#half
  }

  add(chunk: Buffer): void {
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

  toString(): string {
    if (!this.truncated) return Buffer.concat([...this.#head, ...this.#tail]).toString()
    this.#trim()
    return `${Buffer.concat(this.#head)}\n[${this.#total - 2 * this.#half} bytes left out]\n${this.#tail[0]}`
  }
}
