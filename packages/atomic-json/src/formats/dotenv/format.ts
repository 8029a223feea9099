import { isObject } from '../../document/tree.js'
import type { Format } from '../format.js'
import { insertion, type Splice } from '../shared/splice.js'
import { type Source, textFormat } from '../shared/text-format.js'
import { valueError } from '../shared/values.js'
import { variablesIn } from './outline.js'
import { spell } from './spell.js'

/** A .env file, as an object of strings. What is written reads the same in dotenv and `node --env-file`. */
export function dotenv(): Format {
  return textFormat({
    name: 'dotenv',
    maxBytes: 16 * 1024 * 1024,
    flat: true,
    read: (text, path) => Object.fromEntries(variablesIn(text, path).map(({ name, value }) => [name, value])),
    edit,
  })
}

function edit(source: Source, _old: unknown, next: unknown): Splice[] {
  const { text, path, eol } = source
  if (!isObject(next))
    throw valueError(path, [], 'no object', 'A .env document must be an object of strings.')
  const variables = variablesIn(text, path)
  // Of several with one name the last counts. All are removed, so that an older value cannot come back.
  const current = new Map(variables.map((variable) => [variable.name, variable]))
  const splices = variables
    .filter(({ name }) => !Object.hasOwn(next, name))
    .map(({ start, end }): Splice => ({ start, end, text: '', role: 'removal' }))
  const prefix =
    variables.length > 0 && variables.every(({ prefix }) => prefix.includes('export')) ? 'export ' : ''

  for (const [name, value] of Object.entries(next)) {
    const found = current.get(name)
    if (!found) {
      splices.push(insertion(text.length, `${prefix}${name}=${spelled(source, name, value, '')}${eol}`))
    } else if (found.value !== value) {
      const { start, end } = found.spelling
      // Node takes the comment for the value unless something stands between it and the `=`.
      const empty = /[\r\n]/.test(text.charAt(end)) && text[start - 1] === '=' ? '' : "''"
      splices.push({ start, end, text: spelled(source, name, value, text.slice(start, end)) || empty })
    }
  }
  return splices
}

function spelled({ path, eol }: Source, name: string, value: unknown, replaces: string): string {
  const refusal = (what: string, advice: string): Error => valueError(path, [name], what, advice)
  if (!/^[\w.-]+$/.test(name) || name === '__proto__') {
    throw refusal('a name that dotenv does not read', 'Use letters, digits, `_`, `.` and `-`.')
  }
  if (typeof value !== 'string')
    throw refusal('something other than a string', 'A .env file holds only strings.')
  const spelling = spell(value, replaces, eol)
  if (spelling !== undefined) return spelling
  throw refusal('a value that dotenv and Node would not both read back', 'Encode it, in Base64 for example.')
}
