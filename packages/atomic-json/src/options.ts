import { aFileLock, COMMIT_RULES, type CommitOptions, type FileLock } from '@x/atomic-file/internal'
import {
  aBoolean,
  absolute,
  aFunction,
  aName,
  checkOptions,
  isInteger,
  isObject,
  type PathLike,
  type Rule,
} from '@x/core'
import { snapshot } from './document/check.js'
import type { TextSettings } from './document/source.js'
import { sizeError } from './errors.js'
import type { Format } from './formats/format.js'
import type { Schema, Validator } from './schema.js'

/** A document of which nothing is known, as from `JSON.parse`. Give a type argument or a schema for more. */
// biome-ignore lint/suspicious/noExplicitAny: `unknown` would make every untyped callback an error
export type Untyped = any

/** Every function takes them all, and uses those that concern it. */
export interface JsonOptions<Doc = Untyped, Output = Doc> extends Omit<CommitOptions, 'chown'> {
  /** Stands in for a missing or blank file, and is copied each time. Without it such a file is `ENOENT`. */
  initial?: NoInfer<Doc> | undefined
  /** Fills in, key by key, what the document lacks. Those that are left unchanged are never written. */
  defaults?: object | undefined
  /** For `write`: the document that the value was made from. Only what changed since is applied to the file. */
  base?: NoInfer<Doc> | undefined
  /** With `'reset'` a file that does not parse is kept aside, and the call goes on from the backup or `initial`. */
  ifCorrupt?: 'throw' | 'reset' | undefined
  /** Told of a reset, under the lock: where the damaged file is kept, and what was wrong with it. */
  onCorrupt?: ((keptAt: string, error: Error) => void) | undefined
  /** How the file's text is read and written. JSON by default. */
  format?: Format | undefined
  /** A Standard Schema, whose output `read` gives and which is never written, or a function that throws. */
  schema?: Validator<Doc, Output> | undefined
  /** With `'changes'` a document that breaks the schema may be written, if the change adds no new issue. */
  validate?: 'all' | 'changes' | undefined
  /** Step n turns version n into n + 1: it edits the document and returns nothing, or returns the next one. */
  migrations?: readonly ((doc: Untyped) => unknown)[] | undefined
  /** The top-level key that holds the version, for `migrations`. `'version'` by default. */
  versionKey?: string | undefined
  /** Keeps the last committed version beside the file, for `restore`. */
  backup?: boolean | undefined
  /** The file's exact mode. By default it keeps its own, and a new file gets 0600. */
  mode?: number | undefined
  /** For a file that shows no indent of its own: a number of spaces, or the text. 2 by default. */
  indent?: number | string | undefined
  /** Reads integers past 2^53 as BigInt. By default they are read rounded, but written back exactly. */
  bigint?: boolean | undefined
  /** The largest file to read or write. 64 MiB by default, or what the format sets. */
  maxBytes?: number | undefined
  /** The lock's options, or a lock that the caller holds. */
  lock?: FileLock | undefined
}

/** Checked options with their defaults, for the file at an absolute path. */
export interface Settings extends TextSettings, Omit<JsonOptions<unknown>, keyof TextSettings> {
  versionKey: string
  checkSize(size: number): void
}

const { chown: _, ...commitRules } = COMMIT_RULES
const DEFAULT_MAX_BYTES = 64 * 1024 * 1024
/** What fits in one string. */
const MOST_BYTES = 500 * 1024 * 1024
const aValue: Rule = ['a JSON value', (value) => typeof value !== 'function' && typeof value !== 'symbol']

export const RULES: Record<keyof JsonOptions, Rule> = {
  initial: aValue,
  base: aValue,
  defaults: ['an object', isObject],
  ifCorrupt: ['"throw" or "reset"', (value) => value === 'throw' || value === 'reset'],
  onCorrupt: aFunction,
  schema: [
    'a Standard Schema, such as one from zod or valibot, or a function',
    (value) => typeof ((value as Schema | null)?.['~standard']?.validate ?? value) === 'function',
  ],
  validate: ['"all" or "changes"', (value) => value === 'all' || value === 'changes'],
  format: [
    'a format, such as toml() from @x/atomic-json/toml',
    (value) => isObject(value) && typeof value.parse === 'function' && typeof value.print === 'function',
  ],
  migrations: [
    'an array of functions',
    (value) => Array.isArray(value) && [...value].every((step) => typeof step === 'function'),
  ],
  versionKey: aName,
  backup: aBoolean,
  indent: [
    'a number from 0 to 10, or up to 10 spaces or tabs',
    (value) => isInteger(value, 0, 10) || (typeof value === 'string' && /^[ \t]{0,10}$/.test(value)),
  ],
  bigint: aBoolean,
  maxBytes: [`an integer from 1 to ${MOST_BYTES}`, (value) => isInteger(value, 1, MOST_BYTES)],
  ...commitRules,
  lock: aFileLock,
}

export function settingsOf(file: PathLike, options: JsonOptions | undefined): Settings {
  const path = absolute(file)
  checkOptions(options, RULES, path)
  const { indent = 2, bigint = false, versionKey = 'version', format } = options ?? {}
  const maxBytes = options?.maxBytes ?? format?.maxBytes ?? DEFAULT_MAX_BYTES
  const unit = typeof indent === 'number' ? ' '.repeat(indent) : indent
  const defaults = options?.defaults && (snapshot(options.defaults, { path, format }) as object)
  return Object.assign({ path }, options, { indent: unit, bigint, maxBytes, versionKey, defaults, checkSize })
}

/** `base` with whatever `overrides` states. */
export function withOverrides(
  base: JsonOptions,
  overrides: JsonOptions | undefined,
  path: string,
): JsonOptions {
  if (overrides === undefined) return base
  checkOptions(overrides, RULES, path)
  const stated = Object.entries(overrides).filter(([, value]) => value !== undefined)
  const merged: JsonOptions = { ...base, ...Object.fromEntries(stated) }
  // A call that only sets a timeout must still meet other processes on the file's own backend.
  if (base.lock && overrides.lock && !isHandle(base.lock) && !isHandle(overrides.lock)) {
    merged.lock = { ...Object(base.lock), ...Object(overrides.lock) }
  }
  return merged
}

export function isHandle(lock: FileLock | undefined): lock is Extract<FileLock, { assertHeld: unknown }> {
  return typeof lock === 'object' && 'assertHeld' in lock
}

function checkSize(this: Settings, size: number): void {
  if (size > this.maxBytes) throw sizeError(this.path, this.maxBytes)
}
