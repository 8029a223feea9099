// Values on their way in and out of the command. Numbers pass through as they were spelled.

import { decode } from '../document/encoding.js'
import { JsonError } from '../errors.js'
import { asBigInt, asSpelled, isIntegerSpelling } from '../formats/json/numbers.js'
import { print } from '../formats/json/print.js'
import { styleOf } from '../formats/json/style.js'
import { parseSyntax } from '../formats/json/syntax.js'
import type { Settings } from '../options.js'
import { Failure, Status } from './failure.js'

/** `undefined` for a text that holds no document. */
export function parseExactly(text: string, path: string): unknown {
  return parseSyntax(text, path, asSpelled).value
}

export function format(value: unknown): string {
  const out: string[] = []
  const nothingKnown = { origins: new Map(), spelled: () => undefined, rounded: new Map() }
  print(value, { indent: '', spread: true }, { ...nothingKnown, path: '', style: styleOf('', '  '), out })
  return out.join('')
}

/** The text of an argument, or of standard input for `-`. */
export async function textOf(word: string, maxBytes: number): Promise<string> {
  if (word !== '-') return word
  const chunks: Buffer[] = []
  let size = 0
  for await (const chunk of process.stdin) {
    size += chunk.length
    if (size > maxBytes) throw new Failure(Status.data, `Standard input is larger than ${maxBytes} bytes.`)
    chunks.push(chunk)
  }
  // A command that failed upstream must not blank the value that it was meant to replace.
  if (size === 0) throw new Failure(Status.data, "Standard input is empty. To set an empty string, pass ''.")
  try {
    return decode(Buffer.concat(chunks), '-').text.replace(/\r?\n$/, '')
  } catch {
    throw new Failure(
      Status.data,
      'Standard input is not UTF-8 text. Encode binary data first, as with base64.',
    )
  }
}

/** `name` is the argument's name in the usage. */
export function jsonOf(text: string, name: string, { format }: Settings): unknown {
  let value: unknown
  try {
    // Only JSON can take a number's spelling as it is.
    value = parseSyntax(text, name, format ? asBigInt : asSpelled).value
  } catch (error) {
    if (!(error instanceof JsonError) || error.code !== 'EJSONPARSE') throw error
    throw new Failure(Status.data, error.message.replace(/ Repair it or remove it\.$/, ''))
  }
  if (value === undefined) throw new Failure(Status.data, `${name} is not valid JSON: it is blank.`)
  return value
}

export function numberIn(text: string): number | bigint | undefined {
  if (isIntegerSpelling(text)) return BigInt(text)
  return /^-?\d+(\.\d+)?(e[+-]?\d+)?$/i.test(text) && Number.isFinite(Number(text)) ? Number(text) : undefined
}

export function amountOf(text: string): number | bigint {
  const amount = numberIn(text)
  if (amount !== undefined) return amount
  throw new Failure(Status.usage, `BY must be a number, such as 5, -1 or 0.5; got "${text}".`)
}

/** Integers are added exactly, at any size. */
export function sum(a: number | bigint, b: number | bigint): number | bigint {
  const isExact = (n: number | bigint): boolean => typeof n === 'bigint' || Number.isSafeInteger(n)
  if (isExact(a) && isExact(b)) {
    const total = BigInt(a) + BigInt(b)
    return Number.isSafeInteger(Number(total)) ? Number(total) : total
  }
  if ([a, b].every((n) => typeof n === 'number' || Number.isSafeInteger(Number(n))))
    return Number(a) + Number(b)
  throw new Failure(
    Status.data,
    'An integer past 2^53 can only be added to an integer, or digits would be lost.',
  )
}
