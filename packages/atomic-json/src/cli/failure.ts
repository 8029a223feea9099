/** Exit statuses. Those from 64 on are sysexits(3)'s. */
export const Status = {
  ok: 0,
  noKey: 1,
  usage: 64,
  data: 65,
  noFile: 66,
  io: 74,
  busy: 75,
  permission: 77,
} as const

/** Ends the command with a message and a status. */
export class Failure extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message)
  }
}

export const badUsage = (message: string): Failure => new Failure(Status.usage, message)
export const badData = (message: string): Failure => new Failure(Status.data, message)

const byCode: Record<string, number> = {
  ENOENT: Status.noFile,
  ELOCKTIMEOUT: Status.busy,
  ELOCKLOST: Status.busy,
  EFILECHANGED: Status.busy,
  EACCES: Status.permission,
  EPERM: Status.permission,
  ERR_INVALID_ARG_VALUE: Status.usage,
}

/** The status for an error, or `undefined` for one that has no code and so is a bug. */
export function statusOf(error: unknown): number | undefined {
  if (error instanceof Failure) return error.status
  const { code } = Object(error) as { code?: unknown }
  if (typeof code !== 'string') return undefined
  return code.startsWith('EJSON') ? Status.data : (byCode[code] ?? Status.io)
}
