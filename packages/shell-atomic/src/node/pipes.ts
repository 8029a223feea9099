// The streams that carry a command's output.
import { type ChildProcess, execFileSync } from 'node:child_process'
import { closeSync, constants, mkdtempSync, openSync, rmSync } from 'node:fs'
import { Socket } from 'node:net'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { setImmediate as turn } from 'node:timers/promises'
import { toolEnvironment } from './shell.js'

type Fifo = { reader: number; writer: number }
type Streams = Record<'stdout' | 'stderr', Socket>

/**
 * Node gives a child sockets, which Linux cannot open again, so `echo >/dev/stderr` fails there without a real pipe.
 * macOS can, and its FIFOs must be avoided: they report neither their end nor a write that is larger than their buffer.
 */
export const needsPipes = (): boolean => process.platform === 'linux'

/** One run of mkfifo serves eight commands. Where it cannot, sockets must do. */
function makeFifos(parent: string): Fifo[] {
  let dir: string | undefined
  try {
    dir = mkdtempSync(join(parent, 'shell-atomic-'))
    const paths = Array.from({ length: 16 }, (_, index) => `${dir}/${index}`)
    execFileSync('mkfifo', paths, { env: toolEnvironment(), stdio: 'ignore' })
    return paths.map((path) => ({
      reader: openSync(path, constants.O_RDONLY | constants.O_NONBLOCK),
      writer: openSync(path, constants.O_WRONLY),
    }))
  } catch {
    return []
  } finally {
    if (dir) rmSync(dir, { recursive: true, force: true })
  }
}

export class Pipes {
  #spare: Fifo[] = []
  readonly #open = new Set<Socket>()

  /** Starts a child with somewhere to write its two outputs, and gives it with the streams that read them. */
  attach(start: (outputs: (number | 'pipe')[]) => ChildProcess): [ChildProcess, Streams] {
    for (const parent of [tmpdir(), '/tmp'])
      if (needsPipes() && !this.#spare[0]) this.#spare = makeFifos(parent)
    const child = start([0, 1].map((index) => this.#spare[index]?.writer ?? 'pipe'))
    const take = (own: unknown): Socket => {
      const fifo = this.#spare.shift()
      if (fifo) closeSync(fifo.writer)
      const socket = (own ?? new Socket(fifo && { fd: fifo.reader, writable: false })) as Socket
      this.#open.add(socket)
      return socket.once('close', () => this.#open.delete(socket))
    }
    return [child, { stdout: take(child.stdout), stderr: take(child.stderr) }]
  }

  close(): void {
    for (const socket of this.#open) socket.destroy()
    for (const { reader, writer } of this.#spare.splice(0)) for (const end of [reader, writer]) closeSync(end)
  }
}

/**
 * Resolves once all that has been written to any stream so far has been read. A background job may hold a stream open,
 * so there is no end to wait for. But the event loop polls between two turns, and then reads more than a pipe holds.
 */
export const drained = (): Promise<void> => turn().then(() => turn())
