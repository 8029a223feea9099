import { type Checked, check } from '../../document/check.js'
import { type Container, copy } from '../../document/tree.js'
import type { Editing, FormatContext, Printed } from '../format.js'
import { Comparer } from '../shared/compare.js'
import { edit } from './edit.js'
import { asBigInt, noteRounded, type Rounded } from './numbers.js'
import { type Frame, frameOf, hasLongInteger, seemsBottomless, stringify } from './plain.js'
import { evidentlyPlain } from './plain-proof.js'
import type { Provenance } from './print.js'
import { parseSyntax, type Syntax, spellingsOf } from './syntax.js'
import { spaceEnd } from './tokens.js'

const isUnsafe = (digits: string): boolean => !Number.isSafeInteger(Number(digits))
const isMisprinted = (digits: string): boolean => String(Number(digits)) !== digits

/** What `JSON.parse` makes of the text, or `undefined` where it must not or cannot be used. */
function parseNatively(text: string, { bigint }: FormatContext): unknown {
  if (seemsBottomless(text) || (bigint && hasLongInteger(text, isUnsafe))) return undefined
  try {
    return JSON.parse(text)
  } catch {
    // Its message would quote the file. The tolerant parser accepts the text or says what is wrong.
    return undefined
  }
}

export function parse(text: string, context: FormatContext): unknown {
  const value = parseNatively(text, context)
  if (value === undefined) return parseSyntax(text, context.path, context.bigint ? asBigInt : undefined).value
  return check(value, context.path, { name: 'JSON', holds: () => true }).value
}

/** A plain text is changed by `JSON.parse` and `JSON.stringify` alone. Any other goes through the editor. */
export class JsonEditing implements Editing {
  readonly doc: unknown
  readonly #text: string
  readonly #context: FormatContext
  readonly #frame: Frame
  readonly #origins = new Map<object, object>()
  /** Filled when the text is parsed. */
  readonly #rounded: Rounded = new Map()
  #syntax: Syntax | undefined
  #plain: boolean
  #spellings: Map<object, Container> | undefined

  constructor({ text, plain = false }: Printed, context: FormatContext) {
    const isBlank = spaceEnd(text, 0) === text.length
    this.#text = text
    this.#context = context
    this.#frame = frameOf(text, context.indent)
    this.#plain = plain || isBlank
    if (isBlank) return
    // Once the callback has run, it is too late to learn which object held which rounded integer.
    if (plain || !hasLongInteger(text, isMisprinted)) this.doc = parseNatively(text, context)
    if (this.doc === undefined) this.doc = copy(this.#parsed().value, this.#origins)
  }

  #parsed(): Syntax {
    this.#syntax ??= parseSyntax(
      this.#text,
      this.#context.path,
      (spelling) =>
        (this.#context.bigint ? asBigInt(spelling) : undefined) ??
        noteRounded(this.#rounded, Number(spelling), spelling),
    )
    return this.#syntax
  }

  /** The text up to the end of the document. */
  #body(): string {
    return this.#text.slice(0, this.#text.length - this.#frame.ending.length)
  }

  /** Whether `doc` has been changed in place. */
  isEdited(): boolean {
    const { value, native } = this.check(this.doc, [])
    if (native && !this.#syntax && stringify(value, this.#frame) === this.#body()) {
      this.#plain = true
      return false
    }
    const syntax = this.#parsed()
    return !new Comparer({ origins: this.#origins, rounded: this.#rounded }).same(syntax.value, value)
  }

  check(value: unknown, others: readonly Editing[]): Checked {
    // A number such as 1e999 reads as Infinity, and can be written again as its file spelled it.
    const holds = (item: unknown): boolean =>
      typeof item === 'number' &&
      [this, ...others].some((file) => #text in file && file.#parsed() && file.#rounded.has(item))
    return check(value, this.#context.path, { name: 'JSON', holds }, this.#origins)
  }

  print(next: Checked, others: readonly Editing[]): Printed {
    const { path, indent } = this.#context
    const lenders = others.filter(
      (other): other is JsonEditing => other !== this && #text in other && other.#rounded.size > 0,
    )
    const text = next.native && lenders.length === 0 ? this.#printPlain(next.value) : undefined
    if (text !== undefined) return { text, plain: true }
    return { text: edit(this.#parsed(), next.value, this.#provenance(lenders), path, indent) }
  }

  #printPlain(value: unknown): string | undefined {
    if (this.#syntax) return undefined
    // Joined and then cut, the text is copied into one piece once. Cut and then joined, it would be twice.
    const text = stringify(value, this.#frame) + this.#frame.ending
    const after = text.slice(0, text.length - this.#frame.ending.length)
    const before = this.#body()
    const plain =
      this.#plain ||
      evidentlyPlain(before, after, this.#frame) ||
      stringify(parse(this.#text, this.#context), this.#frame) === before
    return plain ? text : undefined
  }

  #spelled(origin: object): Container | undefined {
    this.#spellings ??= spellingsOf(this.#parsed())
    return this.#spellings.get(origin)
  }

  #provenance(lenders: readonly JsonEditing[]): Provenance {
    const files = [this, ...lenders]
    const spelled = (origin: object): Container | undefined =>
      files.map((file) => file.#spelled(origin)).find(Boolean)
    if (lenders.length === 0) return { origins: this.#origins, rounded: this.#rounded, spelled }
    const known: Provenance = { origins: new Map(), rounded: new Map(), spelled }
    for (const file of files) {
      for (const [made, origin] of file.#origins) known.origins.set(made, origin)
      for (const [value, spelling] of file.#rounded) noteRounded(known.rounded, value, spelling)
    }
    return known
  }
}
