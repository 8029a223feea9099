// Keeps a stream's bytes up to a limit. Past that it keeps the start and the end, which are what people read.
import type { Socket } from 'node:net'
import { StringDecoder } from 'node:string_decoder'

/** Gets all of the output as it comes. */
type Tell = (output: string | Buffer) => void
/** Gives what was kept. From then on the output of background jobs is dropped, so that they neither block nor die. */
export type EndTranscript = () => { output: string | Buffer; truncated: boolean }

export function transcribe(stream: Socket, limit: number, isBytes: boolean, tell?: Tell): EndTranscript {
  const half = Math.ceil(limit / 2)
  const decoder = new StringDecoder()
  let chunks: Buffer[] = []
  let length = 0
  let leftOut = 0

  /** Leaves two chunks: the start and the end. */
  function cutMiddle(): void {
    const bytes = Buffer.concat(chunks)
    chunks = [bytes.subarray(0, half), bytes.subarray(length - half)]
    leftOut += length - 2 * half
    length = 2 * half
  }

  stream.on('data', (chunk) => {
    chunks.push(chunk)
    length += chunk.length
    if (length > 3 * half) cutMiddle()
    tell?.(isBytes ? chunk : decoder.write(chunk))
  })
  return () => {
    stream.removeAllListeners('data').resume().unref()
    tell?.(decoder.end())
    if (length > 2 * half) cutMiddle()
    if (leftOut > 0) chunks.splice(1, 0, Buffer.from(`\n[${leftOut} bytes left out]\n`))
    const bytes = Buffer.concat(chunks)
    return { output: isBytes ? bytes : bytes.toString(), truncated: leftOut > 0 }
  }
}
