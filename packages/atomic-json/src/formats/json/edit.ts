// Rewrites a text to hold a new document, in one pass that copies whatever did not change.

import { type Container, isContainer } from '../../document/tree.js'
import { Comparer } from '../shared/compare.js'
import { type Editor, type Plan, planArray, planObject } from './entries.js'
import { isBlank, spaceOf, startsLine } from './layout.js'
import { type Provenance, print, quote, type Spot } from './print.js'
import { keptComments, spacingOf, staysShort } from './spacing.js'
import { styleOf } from './style.js'
import type { Syntax } from './syntax.js'

const PIECES = 4096

/** The text of `syntax`, changed as little as it takes to parse to the checked value `next`. */
export function edit(syntax: Syntax, next: unknown, known: Provenance, path: string, indent: string): string {
  const { text, start, end, value } = syntax
  const style = styleOf(text, indent)
  const editor: Editor = { ...known, syntax, path, style, out: [], comparer: new Comparer(known) }
  const spot = { indent: '', spread: style.spread }
  if (value === undefined) {
    editor.out.push(isBlank(text) ? '' : text, isBlank(text) || /[\r\n]$/.test(text) ? '' : style.eol)
    print(next, spot, editor)
    editor.out.push(style.eol)
  } else {
    editor.out.push(text.slice(0, start))
    editValue(start, end, value, next, spot, editor)
    editor.out.push(text.slice(end))
  }
  return editor.out.join('')
}

function editValue(
  start: number,
  end: number,
  old: unknown,
  next: unknown,
  spot: Spot,
  editor: Editor,
): void {
  const { syntax, comparer, out } = editor
  if (comparer.same(old, next)) {
    out.push(syntax.text.slice(start, end))
    return
  }
  const alike = isContainer(old) && isContainer(next) && Array.isArray(old) === Array.isArray(next)
  if (!alike || isBlank(syntax.text.slice(start + 1, end - 1)) || comparer.cameFromElsewhere(old, next)) {
    print(next, spot, editor)
    return
  }
  const plan =
    Array.isArray(old) && Array.isArray(next)
      ? planArray(start, old, next, editor)
      : planObject(start, old, next, editor)
  out.push(syntax.text.charAt(start))
  editMembers(plan, old, next, spot, editor)
  out.push(syntax.text.charAt(end - 1))
}

function editMembers(
  [layout, entries]: Plan,
  old: Container,
  next: Container,
  spot: Spot,
  editor: Editor,
): void {
  const { out, style, syntax } = editor
  const { members } = layout
  const { aboves, below } = keptComments(layout, entries)
  if (entries.length === 0 && isBlank(layout.head + below + layout.tail)) return

  const spacing = spacingOf(layout, Array.isArray(old), spot, style, syntax.text)
  // Comments in an empty container introduce what is added to it.
  const intro = members.length === 0 ? layout.head + below : layout.head
  let indent = spot.indent
  let lineMustEnd = !isBlank(intro)
  out.push(intro)
  let joined = out.length

  for (const [position, { key, member, verbatim, text }] of entries.entries()) {
    const above = (member && aboves.get(member)) ?? member?.above ?? ''
    let lead = position === 0 ? spacing.first : spacing.next
    if (member)
      lead = (position === 0) === (member === members[0]) ? member.lead : lead + member.lead.trimStart()
    if (!startsLine(lead) && (lineMustEnd || above !== '')) lead = spacing.newLine + lead.trimStart()
    if (startsLine(lead)) indent = spaceOf(lead).replace(/^\r?\n?/, '')
    out.push(above, lead)

    const here = { indent, spread: spacing.spread ?? startsLine(lead), short: staysShort(next[key], layout) }
    if (typeof key === 'string') {
      if (member?.key === key) out.push(syntax.text.slice(member.start, member.valueStart))
      else out.push(quote(key, style), style.colon)
    }
    if (text) out.push(text)
    else if (!member) print(next[key], here, editor)
    else if (verbatim) out.push(syntax.text.slice(member.valueStart, member.end))
    else editValue(member.valueStart, member.end, old[member.key], next[key], here, editor)

    const hadComma = member !== undefined && (layout.trailingComma || member !== members.at(-1))
    const before = member?.before ?? ''
    if (position < entries.length - 1 || spacing.trailingComma)
      out.push(hadComma ? before : before || spacing.before, ',')
    else if (!isBlank(before)) out.push(before)
    out.push(member?.trail ?? '')
    lineMustEnd = !isBlank(member?.trail ?? '')
    // Millions of small pieces would take many times the memory of their text.
    if (out.length > joined + PIECES) joined = out.push(out.splice(joined).join(''))
  }

  const outro = members.length === 0 ? '' : below
  const ended = startsLine(layout.tail) || (!lineMustEnd && outro === '')
  out.push(outro, ended ? layout.tail : style.eol + spot.indent + layout.tail.trimStart())
}
