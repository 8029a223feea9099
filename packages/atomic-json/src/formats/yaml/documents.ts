// Adds, removes and moves the documents of a YAML text.
import { keepsOrder, planItems, splicesIn } from '../shared/plan.js'
import { insertion, type Splice, spliceLines } from '../shared/splice.js'
import type { Source } from '../shared/text-format.js'
import { valueError } from '../shared/values.js'
import { Editor } from './edit.js'
import type { Entry, YamlText } from './outline.js'

export function editDocuments(source: Source<YamlText>, value: unknown): Splice[] {
  const { text, eol, path, lineage, outline } = source
  const { root, documents } = outline
  const editor = new Editor(source)
  if (root.kind !== 'stream' && outline.value !== undefined)
    return editor.document(documents[0] as Entry, outline.value, value)
  if (root.kind !== 'stream')
    return [insertion(documents[1]?.start ?? text.length, editor.newDocument(value))]
  if (!Array.isArray(value)) throw valueError(path, [], 'no array', 'With `documents: true` it must be one.')

  const { entries } = root
  const old = outline.value as unknown[]
  const edit = (from: number, to: number): Splice[] =>
    editor.document(entries[from] as Entry, old[from], value[to])
  const plan = planItems(old, value, lineage, edit, (to) => editor.newDocument(value[to]))
  if (keepsOrder(plan, entries.length)) return splicesIn(plan)
  let ended = true
  const texts = plan.map((step, index) => {
    const own = typeof step === 'string' ? step : spliceLines(text, step.splices, entries[step.from] as Entry)
    const hasMarker = typeof step !== 'string' && entries[step.from]?.indicator !== undefined
    // A directive is one only after the end of a document.
    const before = own[0] === '%' && !ended ? `...${eol}` : index > 0 && !hasMarker ? `---${eol}` : ''
    ended = /^\.\.\.\s/m.test(own)
    return before + own
  })
  const start = entries[0]?.start ?? documents[1]?.start ?? text.length
  return [{ start, end: entries.at(-1)?.end ?? start, text: texts.join('') }]
}
