import type { JsonOptions, Untyped } from './options.js'

/** A change is an edit as by `mutate`, a `write` of a whole document, or a `transaction` on a bare file or a list. */
export type Form = 'mutate' | 'write' | 'bare' | 'list'

/** The document that a default suggests. What it leaves empty (`{}`, `[]`, `null`) may hold anything. */
export type Inferred<Initial> = 0 extends 1 & Initial
  ? Untyped
  : [Initial] extends [null | undefined]
    ? Untyped
    : Loosened<Initial>

type Loosened<Value> = Value extends string | number | boolean | bigint | null | undefined | Date
  ? Value
  : Value extends readonly never[]
    ? Untyped[]
    : [keyof Value] extends [never]
      ? Record<string, Untyped>
      : { -readonly [Key in keyof Value]: Inferred<Value[Key]> }

/**
 * Options whose `initial` and `defaults` give the document its type. The overloads that take them have three
 * type parameters, so that a call which names its own types, as `read<Config>(…)` does, passes them by.
 */
export interface WithInitial<Initial, Defaults> extends Omit<JsonOptions, 'initial' | 'defaults' | 'schema'> {
  initial: Initial
  defaults?: (Defaults & object) | undefined
  schema?: undefined
}
