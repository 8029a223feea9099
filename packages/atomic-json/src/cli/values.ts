// Values on their way in and out of the command. Numbers pass through as they were spelled.

import { check } from '../document/check.js'
import { decode } from '../document/encoding.js'
import { isContainer, isDate, Numeral, put } from '../document/tree.js'
import { JsonError } from '../errors.js'
import { print } from '../formats/json/print.js'
import { styleOf } from '../formats/json/style.js'
import { asSpelled, parseSyntax } from '../formats/json/syntax.js'
import { bareEnd } from '../formats/json/tokens.js'
import { eachOdd, type Outline } from '../formats/shared/original.js'
import { plainCopy } from '../formats/shared/values.js'
import { badData, badUsage } from './failure.js'

/** What `get` prints for a part of the document in `path`. Dates in it become strings. */
export function printed(value: unknown, path: string): string {
  return print(check(value, path).value, { indent: '', spread: true }, { style: styleOf('', '  ') })
}

/**
 * The outline's document, with its numbers as the text spells them. In `json` that is only where JSON has the
 * spelling, in `loose` also where it lacks the number, and `bare` is always, dates too.
 */
export function spelledDocument(outline: Outline, path: string, manner: 'json' | 'loose' | 'bare'): unknown {
  const spelled = (value: unknown, text: string | undefined): unknown => {
    if (text === undefined || !(typeof value === 'number' || isDate(value))) return value
    const isWanted = manner === 'bare' || (manner === 'loose' && !Number.isFinite(Number(value)))
    return isWanted || bareEnd(text, 0) === text.length ? new Numeral(text) : value
  }
  const doc = plainCopy(outline.value, path, true)
  eachOdd(outline, doc, (holder, key, text) => put(holder, key, spelled(holder[key], text)))
  return isContainer(doc) ? doc : spelled(doc, outline.oddText(outline.root, doc))
}

/** The text of an argument, or of standard input for `-`. */
export async function textOf(word: string, maxBytes: number): Promise<string> {
  if (word !== '-') return word
  const chunks: Buffer[] = []
  let size = 0
  for await (const chunk of process.stdin) {
    size += chunk.length
    if (size > maxBytes) throw badData(`Standard input is larger than ${maxBytes} bytes.`)
    chunks.push(chunk)
  }
  // A command that failed upstream must not blank the value that it was meant to replace.
  if (size === 0) throw badData("Standard input is empty. To set an empty string, pass ''.")
  try {
    return decode(Buffer.concat(chunks), '-').text.replace(/\r?\n$/, '')
  } catch {
    throw badData('Standard input is not UTF-8 text. Encode binary data first, as with base64.')
  }
}

/** `name` is the argument's name in the usage. */
export function jsonOf(text: string, name: string): unknown {
  let value: unknown
  try {
    value = parseSyntax(text, name, asSpelled).value
  } catch (error) {
    if (!(error instanceof JsonError) || error.code !== 'EJSONPARSE') throw error
    throw badData(error.message.replace(/ Repair it or remove it\.$/, ''))
  }
  if (value === undefined) throw badData(`${name} is not valid JSON: it is blank.`)
  return value
}

export function numberIn(text: string): number | bigint | undefined {
  if (/^-?\d+$/.test(text)) return BigInt(text)
  return /^-?\d+(\.\d+)?(e[+-]?\d+)?$/i.test(text) && Number.isFinite(Number(text)) ? Number(text) : undefined
}

export function amountOf(text: string): number | bigint {
  const amount = numberIn(text)
  if (amount !== undefined) return amount
  throw badUsage(`BY must be a number, such as 5, -1 or 0.5; got "${text}".`)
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
  throw badData('An integer past 2^53 can only be added to an integer, or digits would be lost.')
}
