import { aBoolean, checkOptions } from '@x/core'
import { JsonError } from '../../errors.js'
import type { Format } from '../format.js'
import { endLine, type Source, splicing, textFormat } from '../shared/text-format.js'
import { plainCopy, sameValue } from '../shared/values.js'
import { follow } from './anchors.js'
import { editDocuments } from './documents.js'
import { documentsOf, memberOf, type Node, oddText, type YamlText } from './outline.js'
import { parse } from './read.js'

const edit = splicing(editDocuments, unend)

/**
 * YAML 1.2, with merge keys. A change keeps the rest of the file as it is. With `documents: true` the value is
 * an array of the file's documents.
 */
export function yaml(options?: { documents?: boolean | undefined }): Format {
  checkOptions(options, { documents: aBoolean })
  const isStream = options?.documents

  function documentIn(values: unknown[], path: string): unknown {
    if (isStream || values.length <= 1) return isStream ? values : values[0]
    const advice = 'Pass `yaml({ documents: true })` for an array of them, or --document N to the command.'
    const message = `${path} holds ${values.length} YAML documents. ${advice}`
    throw new JsonError('EJSONPARSE', path, message, { documents: values.length })
  }

  function outline(saved: string, { path }: { path: string }): YamlText {
    const text = endBlock(saved, path)
    const { values, events, mappings } = parse(text, path)
    const value = documentIn(values, path)
    const documents = documentsOf(text, events, mappings)
    const entries = documents.slice(0, values.length)
    const isLinked = entries.some((entry) => entry.value.isLinked)
    const stream: Node = { kind: 'stream', start: 0, end: text.length, head: 0, column: 0, entries, isLinked }
    return {
      text,
      documents,
      value: isLinked ? plainCopy(value, path, true) : value,
      root: isStream ? stream : (entries[0]?.value ?? { ...stream, kind: 'scalar' }),
      memberOf,
      oddText: (node, scalar) => oddText(text, node, scalar),
    }
  }

  const holds = (value: unknown): boolean => typeof value === 'number'
  const read = (text: string, path: string): unknown =>
    documentIn(parse(endBlock(text, path), path).values, path)
  return textFormat({ name: 'YAML', holds, outline, edit, follow }, read)
}

/**
 * The text with its last line ended. To PyYAML and Go, a `|` string that ends with the file has no last line
 * ending, so such a one is given a `-`, and keeps its value whatever is put after it.
 */
function endBlock(saved: string, path: string): string {
  const text = endLine(saved)
  if (text === saved || !/[|>]/.test(saved) || /\n[ \t]*$/.test(saved.slice(-1000))) return text
  const { events, mappings } = parse(text, path)
  let last = documentsOf(text, events, mappings).at(-1)?.value
  while (last?.kind === 'block') last = last.entries.at(-1)?.value
  if (last?.kind !== 'long' || last.end < saved.length || last.head === last.end) return text
  return `${text.slice(0, last.start)}${text.slice(last.start, last.head).replace(/[+-]/, '')}-${text.slice(last.head)}`
}

/** The last line ending comes off again, and so does a `-` that `endBlock` added, unless a value needs them. */
function unend(edited: string, { text, path, eol, saved }: Source<YamlText>): string {
  const cut = edited.slice(0, -eol.length)
  if (!/[|>]/.test(edited)) return cut
  const restored = text === endLine(saved) ? cut : cut.replace(/^(.*[|>]\d?)-/s, '$1')
  const wanted = parse(edited, path).values
  const readsRight = (choice: string): boolean =>
    sameValue(wanted, parse(endBlock(choice, path), path).values)
  return [restored, cut].find(readsRight) ?? edited
}
