// Real pipes for a command's output. Node's own are sockets, on which `echo >/dev/stderr` fails.
import { execFile } from 'node:child_process'
import { closeSync, constants, mkdtempSync, openSync, readSync, rmSync } from 'node:fs'
import { Socket } from 'node:net'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { promisify } from 'node:util'

interface Ends {
  reader: number
  writer: number
}

export interface Pipe {
  /** For the shell. The caller closes it once the shell has its own. */
  writer: number
  /** Delivers what has been written so far, and nothing after. */
  finish(): void
}

/** One run of mkfifo serves this many pipes. */
const batch = 16

/** No pipe holds more, so whatever follows was written after the shell ended. */
const capacity = 2 ** 20

async function makePipes(): Promise<Ends[]> {
  const dir = mkdtempSync(join(tmpdir(), 'shell-atomic-'))
  try {
    const paths = Array.from({ length: batch }, (_, index) => join(dir, String(index)))
    await promisify(execFile)('mkfifo', paths, { env: { PATH: `/bin:/usr/bin:${process.env.PATH}` } })
    return paths.map((path) => ({
      reader: openSync(path, constants.O_RDONLY | constants.O_NONBLOCK),
      writer: openSync(path, constants.O_WRONLY),
    }))
  } finally {
    rmSync(dir, { recursive: true, force: true })
  }
}

function drain(reader: number, deliver: (chunk: Buffer) => void): void {
  for (let total = 0; total < capacity; ) {
    const chunk = Buffer.allocUnsafe(65_536)
    try {
      const length = readSync(reader, chunk)
      if (length === 0) return
      deliver(chunk.subarray(0, length))
      total += length
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === 'EAGAIN') return
      throw error
    }
  }
}

export class Pipes {
  #spare: Ends[] = []
  #making: Promise<void> | undefined
  readonly #open = new Set<Socket>()

  /** After `finish`, the output of background jobs is read and dropped, so that they neither block nor die. */
  async open(deliver: (chunk: Buffer) => void): Promise<Pipe> {
    let ends = this.#spare.pop()
    for (; !ends; ends = this.#spare.pop()) {
      this.#making ??= makePipes()
        .then((made) => void this.#spare.push(...made))
        .finally(() => (this.#making = undefined))
      await this.#making
    }
    const { reader, writer } = ends
    const socket = new Socket({ fd: reader, readable: true, writable: false })
    this.#open.add(socket)
    socket.on('data', deliver).on('close', () => this.#open.delete(socket))
    const finish = (): void => {
      socket.off('data', deliver).resume().unref()
      if (!socket.destroyed) drain(reader, deliver)
    }
    return { writer, finish }
  }

  close(): void {
    for (const socket of this.#open) socket.destroy()
    for (const { reader, writer } of this.#spare.splice(0)) for (const end of [reader, writer]) closeSync(end)
  }
}
