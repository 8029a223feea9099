import type { Socket } from 'node:net'

/** What we use of a `pg.Client`. The optional parts are missing from its native form. */
export interface Client {
  query(query: { text: string; values: string[]; query_timeout?: number }): Promise<{ rows: unknown[] }>
  connect(): Promise<unknown>
  end(): Promise<void>
  on(event: 'error', listener: (error: unknown) => void): unknown
  off(event: 'error', listener: (error: unknown) => void): unknown
  readonly host: string
  readonly port: number
  readonly password?: unknown
  /** The server's process as the connection's other end named it; a pooler makes one up. */
  readonly processID?: number
  readonly secretKey?: number
  readonly connection?: { readonly stream: Socket }
}

const CANCEL_REQUEST = 80877102
const CANCEL_MS = 1000

/** Asks the server to end the client's running query. It takes a connection of its own, and has no answer. */
export function cancelQuery({ host, port, processID = 0, secretKey = 0, connection }: Client): void {
  const message = Buffer.alloc(16)
  for (const [index, word] of [message.length, CANCEL_REQUEST, processID, secretKey].entries()) {
    message.writeInt32BE(word | 0, index * 4)
  }
  // A name may stand for several servers, and only the one that we reached knows the query.
  const address = host.startsWith('/')
    ? { path: `${host}/.s.PGSQL.${port}` }
    : { host: connection?.stream.remoteAddress ?? host, port }
  const socket = process.getBuiltinModule('node:net').connect(address)
  socket.on('error', () => {})
  socket.setTimeout(CANCEL_MS, () => socket.destroy())
  socket.unref().resume().write(message)
}
