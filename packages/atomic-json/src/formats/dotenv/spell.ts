// Spells a value so that the dotenv package and Node's --env-file both read it back. Neither has an escape for
// a quote, so there are values that no spelling holds.

/** Needs no quotes for any reader, a shell included. */
const SIMPLE = /^[\w@%+=:,./-]*$/
/** Node drops a carriage return, an environment cannot hold a NUL, and UTF-8 has no half pairs. */
const UNWRITABLE = /[\r\0\p{Cs}]/u

type Quote = '' | "'" | '"' | '`'

function fits(value: string, quote: Quote): boolean {
  if (quote === '') return !/^['"`\s]|\s$|[#\n\u2028\u2029]/.test(value)
  // To dotenv, a backslash before the closing quote can make the string run on.
  if (value.includes(quote) || value.endsWith('\\')) return false
  return quote !== '"' || !/\\[nr]/.test(value)
}

/** The text for `value`, quoted as the text that it `replaces` was if it can be, or `undefined`. */
export function spell(value: string, replaces: string, eol: string): string | undefined {
  if (UNWRITABLE.test(value)) return undefined
  const choices: Quote[] = []
  // Shells and Compose expand `$` except in single quotes, so it is left open only where it already was.
  const expands = value.includes('$') && !replaces.includes('$')
  const former = /^['"`]/.exec(replaces)?.[0] as Quote | undefined
  if (former && !expands) choices.push(former)
  if (SIMPLE.test(value) || (!former && !expands && !SIMPLE.test(replaces))) choices.push('')
  if (value.includes('\n') && !value.includes('$')) choices.push('"')
  choices.push("'", '"', '`', '')

  const quote = choices.find((choice) => fits(value, choice))
  if (quote === undefined) return undefined
  const keepsLines = quote !== '"' || /[\r\n]/.test(replaces)
  return quote + value.replaceAll('\n', keepsLines ? eol : '\\n') + quote
}
