import { Buffer } from 'node:buffer'

/** A value, path or command. Bytes carry what a string cannot: text that is not UTF-8. */
export type Text = string | Uint8Array

/** `bash` is 3.2 or later; `sh` is dash, BusyBox ash, or bash started as `sh`. */
export type Shell = 'bash' | 'zsh' | 'sh'

function describe(value: unknown): string {
  if (typeof value === 'string') return JSON.stringify(value)
  if (value instanceof Uint8Array) return `${value.length} bytes`
  if (Array.isArray(value)) return 'an array'
  if (typeof value === 'function') return 'a function'
  return typeof value === 'object' && value !== null ? 'an object' : String(value)
}

/** The error for a bad option. `came` stands in for a value that may be a secret. */
export function invalid(name: string, expected: string, value: unknown, came = describe(value)): TypeError {
  const error = new TypeError(`The "${name}" option must be ${expected}; got ${came}.`)
  return Object.assign(error, { code: 'ERR_INVALID_ARG_VALUE' })
}

export function checkObject(name: string, value: unknown): void {
  const isPlain = Object.prototype.toString.call(value) === '[object Object]'
  if (!isPlain)
    throw invalid(name, 'a plain object', value, typeof value === 'string' ? 'a string' : undefined)
}

/** Refuses unknown keys, since a misspelt `exclude` would put secrets on disk. */
export function checkOptions(options: object, known: string[]): void {
  checkObject('options', options)
  const unknown = Object.keys(options).find((key) => !known.includes(key))
  if (unknown !== undefined)
    throw invalid('options', `an object with keys among ${known.join(', ')}`, unknown)
}

export function checkText(name: string, value: unknown): Text {
  if (typeof value !== 'string' && !(value instanceof Uint8Array)) {
    throw invalid(name, 'a string or a Uint8Array', value)
  }
  if (typeof value === 'string' ? value.includes('\0') : value.includes(0)) {
    throw invalid(name, 'free of NUL bytes, which no shell can pass on', value, 'text with a NUL byte')
  }
  if (typeof value === 'string' && /\p{Surrogate}/u.test(value)) {
    throw invalid(name, 'well-formed Unicode, or else a Uint8Array', value, 'a string with a lone surrogate')
  }
  return value
}

/**
 * Returns a path that starts with `/` or `./`, so that no tool takes it for an option or searches for it, and that
 * has no trailing `/` or `/.`, which would hide a symlink from `test -L`.
 */
export function checkPath(name: string, value: unknown): Uint8Array {
  const bytes = Buffer.from(checkText(name, value)).toString('latin1')
  if (bytes === '') throw invalid(name, 'a path', value)
  const anchored = /^\.?\//.test(bytes) ? bytes : `./${bytes}`
  return Buffer.from(anchored.replace(/(\/\.?)+$/, '') || '/', 'latin1')
}

export function checkMatch(name: string, value: unknown, pattern: RegExp, expected: string): string {
  if (typeof value !== 'string' || !pattern.test(value)) throw invalid(name, expected, value)
  return value
}

export function checkMarker(marker: unknown): string {
  return checkMatch('marker', checkText('marker', marker), /^[^\r\n]+$/, 'a string of one non-empty line')
}

export function checkExclude(exclude: unknown = []): string[] {
  if (!Array.isArray(exclude)) throw invalid('exclude', 'an array of names and patterns', exclude)
  return Array.from(exclude, (pattern, index) =>
    checkMatch(`exclude[${index}]`, pattern, /^[\w*?]+$/, 'a variable name, in which * and ? may stand'),
  )
}
