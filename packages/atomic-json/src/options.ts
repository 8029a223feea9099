import { aFileLock, COMMIT_RULES, type CommitOptions, type FileLock } from '@x/atomic-file/internal'
import { aBoolean, absolute, anInteger, checkOptions, type PathLike, type Rule } from '@x/core'
import { sizeError } from './errors.js'
import type { TextSettings } from './formats/json/draft.js'
import type { Schema } from './schema.js'

/** A document of which nothing is known, as from `JSON.parse`. Give a type argument or a schema for more. */
// biome-ignore lint/suspicious/noExplicitAny: `unknown` would make every untyped callback an error
export type Untyped = any

/** Every function takes them all, and uses those that concern it. */
export interface JsonOptions<Doc = Untyped, Output = Doc> extends Omit<CommitOptions, 'chown'> {
  /** Stands in for a missing or blank file, and is copied each time. Without it such a file is `ENOENT`. */
  initial?: NoInfer<Doc>
  /** Any Standard Schema. It checks what is written, and `read` gives its output, which is never written. */
  schema?: Schema<Doc, Output>
  /** The file's exact mode. By default it keeps its own, and a new file gets 0600. */
  mode?: number
  /** For a file that shows no indent of its own: a number of spaces, or the text. 2 by default. */
  indent?: number | string
  /** Reads integers past 2^53 as BigInt. By default they are read rounded, but written back exactly. */
  bigint?: boolean
  /** The largest file to read or write. 64 MiB by default. */
  maxBytes?: number
  /** The lock's options, or a lock that the caller holds. */
  lock?: FileLock
}

/** Checked options with their defaults, for the file at an absolute path. */
export interface Settings extends TextSettings, Omit<JsonOptions<unknown>, keyof TextSettings> {}

const [, isWidth] = anInteger(0, 10)
const DEFAULT_MAX_BYTES = 64 * 1024 * 1024
/** What fits in one string. */
const MOST_BYTES = 500 * 1024 * 1024

const RULES: Record<keyof JsonOptions, Rule> = {
  initial: ['a JSON value', (value) => typeof value !== 'function' && typeof value !== 'symbol'],
  schema: [
    'a Standard Schema, such as one from zod or valibot',
    (value) => typeof (value as Schema | null)?.['~standard']?.validate === 'function',
  ],
  mode: COMMIT_RULES.mode,
  indent: [
    'a number from 0 to 10, or up to 10 spaces or tabs',
    (value) => isWidth(value) || (typeof value === 'string' && /^[ \t]{0,10}$/.test(value)),
  ],
  bigint: aBoolean,
  maxBytes: anInteger(1, MOST_BYTES),
  fsync: COMMIT_RULES.fsync,
  inPlace: COMMIT_RULES.inPlace,
  preserve: COMMIT_RULES.preserve,
  strict: COMMIT_RULES.strict,
  signal: COMMIT_RULES.signal,
  lock: aFileLock,
}

export function settingsOf(file: PathLike, options: JsonOptions | undefined): Settings {
  const path = absolute(file)
  checkOptions(options, RULES, path)
  const { indent = 2, bigint = false, maxBytes = DEFAULT_MAX_BYTES } = options ?? {}
  const unit = typeof indent === 'number' ? ' '.repeat(indent) : indent
  return { ...options, path, indent: unit, bigint, maxBytes }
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

export function sizeCheck({ path, maxBytes }: Pick<Settings, 'path' | 'maxBytes'>): (size: number) => void {
  return (size) => {
    if (size > maxBytes) throw sizeError(path, maxBytes)
  }
}
