import { type Container, isObject } from '../../document/tree.js'
import type { Format } from '../format.js'
import type { Language } from '../shared/editing.js'
import type { Slot } from '../shared/lineage.js'
import { commentAfter } from '../shared/lines.js'
import type { Outline } from '../shared/original.js'
import { renamesIn } from '../shared/plan.js'
import { insertion, type Splice } from '../shared/splice.js'
import { endLine, type Source, splicing, textFormat } from '../shared/text-format.js'
import { valueError } from '../shared/values.js'
import { type Variable, variablesIn } from './outline.js'
import { spell } from './spell.js'

interface EnvText extends Outline<Variable> {
  variables: Variable[]
  /** Of several with one name, the last counts. */
  current: Map<unknown, Variable>
}

const SHELL_NAME = /^[a-z_]\w*$/i

const documentOf = (variables: Variable[]): Container =>
  Object.fromEntries(variables.map(({ name, value }) => [name, value]))

const DOTENV: Language<EnvText> = {
  name: 'dotenv',
  outline(saved, { path }) {
    const text = endLine(saved)
    const variables = variablesIn(text, path)
    const current = new Map<unknown, Variable>(variables.map((variable) => [variable.name, variable]))
    const oddText = ({ written, value, spelling }: Variable): string | undefined =>
      written !== spell(value, written.charAt(0)) || commentAfter(text, spelling.end) ? written : undefined
    const memberOf = (_: Variable, name: unknown): Variable => current.get(name) as Variable
    const root = variables[0] as Variable
    return { text, variables, current, value: documentOf(variables), root, memberOf, oddText }
  },
  edit: splicing(edit),
}

/** A .env file, as an object of strings. What is written reads the same in dotenv, Node, Compose and sh. */
export function dotenv(): Format {
  return { ...textFormat(DOTENV, (text, path) => documentOf(variablesIn(text, path))), flat: true }
}

function edit(source: Source<EnvText>, next: unknown): Splice[] {
  const { text, path, eol, lineage } = source
  const { variables, current, value: old } = source.outline
  if (!isObject(next))
    throw valueError(path, [], 'no object', 'A .env document must be an object of strings.')
  // A file that has a name which sh cannot read is not meant for it.
  const names = variables.every(({ name }) => SHELL_NAME.test(name)) ? SHELL_NAME : /^[\w.-]+$/
  const named = (name: string): string => {
    if (names.test(name) && name !== '__proto__') return name
    throw valueError(path, [name], 'a name that dotenv or sh does not read', 'Use letters, digits and `_`.')
  }
  const spelled = (name: string, from: Slot<EnvText> | undefined, replaces: string): string => {
    const value = next[name]
    if (typeof value !== 'string')
      throw valueError(path, [name], 'something other than a string', 'A .env file holds only strings.')
    const spelling = from?.spare || from?.isGone ? from.node.written : spell(value, replaces)
    if (spelling !== undefined) return spelling
    const what = 'a value that dotenv, Node, Compose and sh would not all read back'
    throw valueError(path, [name], what, 'Encode it, in Base64 for example.')
  }

  const renames = renamesIn(old as Container, next, lineage)
  const splices = variables.flatMap((variable): Splice[] => {
    const { name, start, end, prefix, spelling, value } = variable
    const counts = current.get(name) === variable
    const [renamed, at] = [counts && renames.get(name), start + prefix.length]
    if (typeof renamed === 'string') return [{ start: at, end: at + name.length, text: named(renamed) }]
    // All of that name are removed, so that an older value cannot come back.
    if (!Object.hasOwn(next, name)) return [{ start, end, text: '', role: 'removal' }]
    if (!counts || next[name] === value) return []
    const written = spelled(name, lineage.replacing(value, next[name], name), variable.written)
    const after = text.charAt(spelling.end)
    // Node takes a comment for the value unless something stands between it and the `=`. To sh it needs a space.
    const empty = /[\r\n]/.test(after) && text[spelling.start - 1] === '=' ? '' : "''"
    return [{ ...spelling, text: (written || empty) + (after === '#' ? ' ' : '') }]
  })
  const taken = new Set(renames.values())
  const prefix =
    variables.length > 0 && variables.every(({ prefix }) => prefix.includes('export')) ? 'export ' : ''
  const lines = Object.keys(next)
    .filter((name) => !current.has(name) && !taken.has(name))
    .map((name) => `${prefix}${named(name)}=${spelled(name, lineage.sourceOf(next[name], name), '')}${eol}`)
  // To sh, a backslash at the end of a line joins the next one to it.
  if (lines.length > 0 && text.endsWith(`\\${eol}`)) lines.unshift(eol)
  return [...splices, insertion(text.length, lines.join(''))]
}
