import type { Original, Outline } from './shared/original.js'

/** What a format is told about the file. */
export interface FormatContext {
  /** Absolute. For messages only: a format does no I/O. */
  readonly path: string
  /** Whether integers past 2^53 are read as BigInt. */
  readonly bigint: boolean
  /** One level of indentation, for a text that shows none of its own. */
  readonly indent: string
}

/** Turns a file's text into a document and back. Encodings, limits, locks and commits are not its concern. */
export interface Format {
  /** As messages call it, such as "TOML". */
  readonly name: string
  /** A new document each time, or `undefined` if the text holds none. Throws if the text is not valid. */
  parse(text: string, context: FormatContext): unknown
  /**
   * The text for `value`, keeping what it can of `previousText`, which is empty for a new file. The result
   * is parsed again, and is refused unless it gives `value` back.
   */
  print(value: unknown, previousText: string, context: FormatContext): string
  /** Whether it can write this `Date`, `NaN` or infinity. Otherwise a date becomes a string, and the others are refused. */
  holds?(value: unknown): boolean
  /** The default for option `maxBytes`, in place of 64 MiB. */
  readonly maxBytes?: number | undefined
  /** Whether a document is one level of strings, as in a .env file. */
  readonly flat?: boolean | undefined
  /** @internal Takes the place of `parse` and `print` in a change, for a format that keeps notes between them. */
  open?(source: Printed, context: FormatContext): Editing
  /** @internal Tells how the text spells its values. */
  outline?(text: string, context: FormatContext): Outline
}

export interface Checked {
  /** The document as it will be read back: `toJSON` applied, `undefined` properties left out. */
  value: unknown
  /** Whether `JSON.stringify` can write it. */
  native: boolean
}

export interface Printed {
  text: string
  /** Made by `JSON.stringify`, which spares it the second parse, and the next change a proof. */
  plain?: boolean | undefined
}

/** One change of one text. `others` are the rest of its transaction, from which values may have come. */
export interface Editing {
  readonly doc: unknown
  /** What the others need to carry text from here. */
  readonly lends?: Original
  isEdited(): boolean
  /** Ends the callback's turn. */
  check(value: unknown): Checked
  /** A checked value, with what its changes imply for other places: in YAML, aliases follow their anchors. */
  follow?: ((value: unknown) => unknown) | undefined
  print(next: Checked, others: readonly Editing[]): Printed
}
