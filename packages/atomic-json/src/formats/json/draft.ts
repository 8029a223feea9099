import { sizeError } from '../../errors.js'
import { type Checked, check } from './check.js'
import { Comparer } from './compare.js'
import { edit } from './edit.js'
import { decode, type Encoding, encode, exceeds } from './encoding.js'
import { asBigInt, noteRounded } from './numbers.js'
import { type Frame, frameOf, hasLongInteger, seemsBottomless, stringify } from './plain.js'
import { evidentlyPlain } from './plain-proof.js'
import type { Provenance } from './print.js'
import { parseSyntax, type Syntax, spellingsOf } from './syntax.js'
import { type Container, copy } from './tree.js'

/** One version of a file's content. A missing file has the empty text. */
export interface Source {
  text: string
  encoding: Encoding
  /** Known to be reproduced by `JSON.stringify`, which spares the next change the proof. */
  plain?: boolean
}

export interface TextSettings {
  path: string
  indent: string
  bigint: boolean
  maxBytes: number
}

export function sourceOf(bytes: Buffer | undefined, { path, maxBytes }: TextSettings): Source {
  if (bytes === undefined) return { text: '', encoding: 'utf8' }
  if (bytes.length > maxBytes) throw sizeError(path, maxBytes)
  return decode(bytes, path)
}

/** The bytes to write, or `undefined` if `next` came back to where `source` was. */
export function bytesIfChanged(source: Source, next: Source): Buffer | undefined {
  return next.text === source.text ? undefined : encode(next.text, next.encoding)
}

const isUnsafe = (digits: string): boolean => !Number.isSafeInteger(Number(digits))
const isMisprinted = (digits: string): boolean => String(Number(digits)) !== digits

/** What `JSON.parse` makes of the text, or `undefined` where it must not or cannot be used. */
function parseNatively(text: string, { bigint }: TextSettings): unknown {
  if (seemsBottomless(text) || (bigint && hasLongInteger(text, isUnsafe))) return undefined
  try {
    return JSON.parse(text)
  } catch {
    // Its message would quote the file. The tolerant parser accepts the text or says what is wrong.
    return undefined
  }
}

const isEmpty = (text: string): boolean => /^[ \t\r\n]*$/.test(text)

function syntaxOf(text: string, { path, bigint }: TextSettings): Syntax {
  return parseSyntax(text, path, bigint ? asBigInt : undefined)
}

/** The document in a source, or `undefined` if it holds none. */
export function documentOf({ text }: Source, settings: TextSettings): unknown {
  if (isEmpty(text)) return undefined
  const value = parseNatively(text, settings)
  if (value === undefined) return syntaxOf(text, settings).value
  return check(value, settings.path, { spells: () => true }).value
}

/** A document opened for one change. */
export class Draft {
  /** The document to hand to a callback, or `undefined` if the source holds none. */
  readonly doc: unknown
  readonly #source: Source
  readonly #settings: TextSettings
  readonly #frame: Frame
  readonly #origins = new Map<object, object>()
  #syntax: Syntax | undefined
  #plain: boolean
  #spellings: Map<object, Container> | undefined

  constructor(source: Source, settings: TextSettings) {
    const { text, plain = false } = source
    this.#source = source
    this.#settings = settings
    this.#frame = frameOf(text, settings.indent)
    this.#plain = plain || isEmpty(text)
    if (isEmpty(text)) return
    // Once the callback has run, it is too late to learn which object held which rounded integer.
    if (plain || !hasLongInteger(text, isMisprinted)) this.doc = parseNatively(text, settings)
    if (this.doc === undefined) this.doc = copy(this.#parsed().value, this.#origins)
  }

  #parsed(): Syntax {
    this.#syntax ??= syntaxOf(this.#source.text, this.#settings)
    return this.#syntax
  }

  /** The text up to the end of the document. */
  #body(): string {
    return this.#source.text.slice(0, this.#source.text.length - this.#frame.ending.length)
  }

  /** Whether `doc` has been changed in place. */
  isEdited(): boolean {
    const { value, native } = this.check(this.doc)
    if (native && !this.#syntax && stringify(value, this.#frame) === this.#body()) {
      this.#plain = true
      return false
    }
    const syntax = this.#parsed()
    return !new Comparer({ origins: this.#origins, rounded: syntax.rounded }).same(syntax.value, value)
  }

  /** Checks a value that may hold parts of this document, or of `others` in the same transaction. */
  check(value: unknown, others: readonly Draft[] = []): Checked {
    const spells = (overflow: number): boolean =>
      !Number.isNaN(overflow) && [this, ...others].some((draft) => draft.#parsed().rounded.has(overflow))
    return check(value, this.#settings.path, { spells, origins: this.#origins })
  }

  /** The source that holds `next`: this draft's own, if nothing changed. */
  render(next: Checked, others: readonly Draft[] = []): Source {
    const { path, indent, maxBytes } = this.#settings
    const { text: before, encoding } = this.#source
    const lenders = others.filter((draft) => draft !== this && draft.#syntax?.rounded.size)
    const plain = next.native && lenders.length === 0 ? this.#renderPlain(next.value) : undefined
    const text = plain ?? edit(this.#parsed(), next.value, this.#provenance(lenders), path, indent)
    if (text === before) return this.#source
    if (exceeds(text, encoding, maxBytes)) throw sizeError(path, maxBytes)
    return { text, encoding, plain: plain !== undefined }
  }

  #renderPlain(value: unknown): string | undefined {
    if (this.#syntax) return undefined
    // Joined and then cut, the text is copied into one piece once. Cut and then joined, it would be twice.
    const text = stringify(value, this.#frame) + this.#frame.ending
    const after = text.slice(0, text.length - this.#frame.ending.length)
    const before = this.#body()
    const plain =
      this.#plain ||
      evidentlyPlain(before, after, this.#frame) ||
      stringify(documentOf(this.#source, this.#settings), this.#frame) === before
    return plain ? text : undefined
  }

  #spelled(origin: object): Container | undefined {
    this.#spellings ??= spellingsOf(this.#parsed())
    return this.#spellings.get(origin)
  }

  #provenance(lenders: readonly Draft[]): Provenance {
    const drafts = [this, ...lenders]
    const spelled = (origin: object): Container | undefined =>
      drafts.map((draft) => draft.#spelled(origin)).find(Boolean)
    if (lenders.length === 0) return { origins: this.#origins, rounded: this.#parsed().rounded, spelled }
    const known: Provenance = { origins: new Map(), rounded: new Map(), spelled }
    for (const draft of drafts) {
      for (const [made, origin] of draft.#origins) known.origins.set(made, origin)
      for (const [value, spelling] of draft.#parsed().rounded) noteRounded(known.rounded, value, spelling)
    }
    return known
  }
}
