// Apart from the other checks, so that a bundle of `quote` alone stays small.

/** A value, path or command. Bytes carry what a string cannot: text that is not UTF-8. */
export type Text = string | Uint8Array

/** Also for bytes from another realm. */
export const isBytes = (value: unknown): value is Uint8Array =>
  (value as Uint8Array | undefined)?.[Symbol.toStringTag] === 'Uint8Array'

/** Gives an error the mark by which the other packages' `AtomicError` knows it. */
export const branded = <Failure extends Error>(error: Failure): Failure =>
  Object.defineProperty(error, Symbol.for('@x/error'), { value: error.name })

export const refusal = (name: string, expected: string, came: string): TypeError =>
  Object.assign(branded(new TypeError(`The "${name}" option must be ${expected}; got ${came}.`)), {
    code: 'ERR_INVALID_ARG_VALUE',
  })

/** No message quotes the text, which may be a secret. */
export function checkText(name: string, value: unknown): Text {
  if (typeof value !== 'string' && !isBytes(value))
    throw refusal(name, 'a string or a Uint8Array', Object(value) === value ? typeof value : String(value))
  if (isBytes(value) ? value.includes(0) : value.includes('\0'))
    throw refusal(name, 'free of NUL', 'text with a NUL byte')
  if (!isBytes(value) && /\p{Cs}/u.test(value)) throw refusal(name, 'well-formed', 'a lone surrogate')
  return value
}
