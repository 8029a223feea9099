// The stringified result may replace a text only if that text was plain. Parsing and stringifying it once
// more would tell, at twice the cost. But where the two texts agree, the old one is as plain as the new, so
// only their differences need a look.
import { matchAt } from '../shared/match.js'
import { type Frame, stringify } from './plain.js'

const SCALAR = /(?:"(?:[^"\\\r\n]|\\.){0,4096}"|[\w.+-]+)(?=[,\r\n])/y
const INDENT_AND_KEY = /[ \t]*(?:"(?:[^"\\\r\n]|\\.){0,4096}": )?/y
const INDENT = /[ \t]*/y
const MAX_SCALARS = 200
const MAX_KEYS = 8

/**
 * Whether the valid JSON `before` is plain, judged by how it differs from the plain `after`: in some scalar
 * values, and then in one stretch of members. `false` proves nothing.
 */
export function evidentlyPlain(before: string, after: string, frame: Frame): boolean {
  const shorter = Math.min(before.length, after.length)
  const suffix = agreement(
    shorter,
    (done, step) => fromEnd(before, done, step) === fromEnd(after, done, step),
  )
  let old = 0
  let next = 0
  for (let scalars = 0; scalars < MAX_SCALARS; scalars++) {
    const shared = agreement(
      Math.min(before.length - old, after.length - next),
      (done, step) =>
        before.slice(old + done, old + done + step) === after.slice(next + done, next + done + step),
    )
    old += shared
    next += shared
    if (old === before.length) return next === after.length
    const line = lineStart(before, old)
    if (line === 0) return false
    const end = before.length - Math.min(suffix, before.length - old, after.length - next)
    // Members were added at the end of a container.
    if (end === old && after[next] === ',' && before.startsWith(frame.eol, old)) return true

    const back = old - line - matchAt(INDENT_AND_KEY, before, line).length
    const aligned = back >= 0 && back <= shared && next - back <= after.length - suffix
    const was = aligned ? matchAt(SCALAR, before, old - back) : undefined
    const now = matchAt(SCALAR, after, next - back)
    if (!was || !now || was === now) return membersArePlain(before, line, end, frame)
    if (JSON.stringify(JSON.parse(was)) !== was) return false
    old += was.length - back
    next += now.length - back
  }
  return false
}

/** How many characters, of at most `most`, agree. Slices are views, and compare at memory speed. */
function agreement(most: number, agree: (done: number, step: number) => boolean): number {
  let done = 0
  for (let step = 65536; step >= 1; step /= 16) while (done + step <= most && agree(done, step)) done += step
  return done
}

const fromEnd = (text: string, skip: number, length: number): string =>
  text.slice(text.length - skip - length, text.length - skip)
const lineStart = (text: string, offset: number): number => text.lastIndexOf('\n', offset - 1) + 1
const nextLine = (text: string, offset: number): number => text.indexOf('\n', offset) + 1 || text.length
const levelAt = (text: string, line: number): number => matchAt(INDENT, text, line).length

/** Whether the lines from `line` to the offset `end`, widened to whole members, are plain where they stand. */
function membersArePlain(text: string, line: number, end: number, frame: Frame): boolean {
  const most = text.length / 2
  if (end - line > most) return false
  let from = line
  let to = line
  let level = Number.POSITIVE_INFINITY
  for (; to <= end && to < text.length; to = nextLine(text, to)) level = Math.min(level, levelAt(text, to))
  const continues = (at: number): boolean =>
    levelAt(text, at) > level || /[\]}]/.test(text.charAt(at + level))
  while (from > 0 && to - from < most && continues(from)) from = lineStart(text, from - 1)
  while (to - from < most && levelAt(text, to) >= level && level > 0 && continues(to)) to = nextLine(text, to)
  if (from === 0 || level === 0 || to - from >= most) return false

  // The line above is known to be plain, so it shows the indent that these members must have.
  const above = lineStart(text, from - 1)
  const nested = text[from - frame.eol.length - 1] !== ','
  const indent = matchAt(INDENT, text, above) + (nested ? frame.indent : '')
  const outer = frame.eol + indent.slice(frame.indent.length)
  if (!text.endsWith(frame.eol, to)) return false
  const members = text.slice(from, to - frame.eol.length).replace(/,$/, '')
  const named = matchAt(INDENT_AND_KEY, text, from).length > level
  const wrapped = `${named ? '{' : '['}${frame.eol}${members}${outer}${named ? '}' : ']'}`
  let value: object
  try {
    value = JSON.parse(wrapped)
    if (stringify(value, { ...frame, eol: outer }) !== wrapped) return false
  } catch {
    return false
  }
  return !named || keysFit(text, from, to, Object.keys(value), indent, `${outer}}`)
}

/** Whether `keys`, between `from` and `to`, neither repeat a sibling's name nor upset the order of numeric ones. */
function keysFit(
  text: string,
  from: number,
  to: number,
  keys: string[],
  indent: string,
  closer: string,
): boolean {
  if (keys.length > MAX_KEYS || keys.some((key) => /^\d/.test(key))) return false
  if (matchAt(/[ \t]*"\d/y, text, to)) return false
  const earlier = text.slice(Math.max(0, text.lastIndexOf(closer, from)), from)
  const later = text.slice(to - 1, text.indexOf(closer, to - 2))
  return keys.every((key) => {
    const name = `\n${indent}${JSON.stringify(key)}:`
    return !earlier.includes(name) && !later.includes(name)
  })
}
