// How a lock and its holder are named in the server.

import { self } from '@x/core'
import type { Holder, LockMode } from '../../backend.js'

/** The advisory lock's key: the first 8 bytes of the SHA-256 of the name's UTF-8, signed and big-endian. */
export function keyOf(name: string): string {
  const hash = process.getBuiltinModule('node:crypto').createHash('sha256').update(name).digest()
  return String(hash.readBigInt64BE())
}

const LONGEST_NAME = 63
/** What a long host name keeps when a label needs the room. */
const HOST_SHARE = 16
const CUT = '~'

/** A holder's `application_name`: `x-lock/1 PID SINCE HOST LABEL`. The server keeps 63 ASCII characters. */
export function describeSelf(label: string | undefined): string {
  const start = `x-lock/1 ${process.pid} ${Date.now().toString(36)} `
  const room = LONGEST_NAME - start.length
  const { hostName } = self()
  if (label === undefined) return start + fit(hostName, room, UNSAFE_IN_HOST)
  const wanted = fit(label, room - HOST_SHARE - 1, UNSAFE)
  const host = fit(hostName, room - wanted.length - 1, UNSAFE_IN_HOST)
  return `${start}${host} ${fit(label, room - host.length - 1, UNSAFE)}`
}

const UNSAFE = /[^ -}]|%/
const UNSAFE_IN_HOST = /[^!-}]|%/

/** Percent-encodes the text, and cuts it between characters if it is too long. */
function fit(text: string, room: number, unsafe: RegExp): string {
  const parts = [...text].map((character) =>
    unsafe.test(character) ? Buffer.from(character).toString('hex').replace(/../g, '%$&') : character,
  )
  const whole = parts.join('')
  if (whole.length <= room) return whole
  let kept = ''
  for (const part of parts) {
    if (kept.length + part.length >= room) break
    kept += part
  }
  return kept + CUT
}

function unfit(text: string): string {
  return process.getBuiltinModule('node:querystring').unescape(text.replace(/~$/, '…'))
}

/** `address` is all that is known of a holder that is not one of ours. */
export function holderFrom(mode: LockMode, name: string | null, address: string | null): Holder {
  const [, pid, since, host, label] =
    /^x-lock\/1 (\d{1,10}) (\w{1,9}) (\S*)(?: (.*))?$/.exec(name ?? '') ?? []
  if (!since) return address ? { mode, host: address } : { mode }
  const holder: Holder = {
    mode,
    pid: Number(pid),
    host: unfit(host ?? ''),
    since: new Date(Number.parseInt(since, 36) || 0),
  }
  return label === undefined ? holder : { ...holder, label: unfit(label) }
}
