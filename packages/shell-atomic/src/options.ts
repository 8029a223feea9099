import { Buffer } from 'node:buffer'
import { checkText, isBytes, refusal, type Text } from './text.js'

export { checkText, type Text }

/** `bash` is 3.2 or later; `sh` is dash, BusyBox ash, or bash started as `sh`. */
export type Shell = 'bash' | 'zsh' | 'sh'

function describe(value: unknown): string {
  if (typeof value === 'string') return JSON.stringify(value)
  if (isBytes(value)) return `${value.length} bytes`
  if (Array.isArray(value)) return 'an array'
  if (typeof value === 'function') return 'a function'
  return typeof value === 'object' && value !== null ? 'an object' : String(value)
}

/** The error for a bad option. `came` stands in for a value that may be a secret. */
export function invalid(name: string, expected: string, value: unknown, came = describe(value)): TypeError {
  return refusal(name, expected, came)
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

/**
 * Returns a path that is absolute or starts with `./`, so that no tool takes it for an option or searches for it, and
 * that has no trailing `/` or `/.`, which would hide a symlink from `test -L`. Git Bash takes a drive as a root.
 */
export function checkPath(name: string, value: unknown): Text {
  const text = checkText(name, value)
  let path = typeof text === 'string' ? text : Buffer.from(text).toString('latin1')
  if (path === '') throw invalid(name, 'a path', value)
  if (/^[a-z]:[\\/]/i.test(path)) path = path.replaceAll('\\', '/')
  else if (!/^\.?\//.test(path)) path = `./${path}`
  path = path.replace(/(?<!^[a-z]:)(\/\.?)+$/i, '') || '/'
  return typeof text === 'string' ? path : Buffer.from(path, 'latin1')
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

const variableName = /^[A-Za-z_]\w*$/
export const isName = (name: string): boolean => variableName.test(name)

/** The variables of a call, without those that are `undefined`. */
export function checkEnv(env: unknown = {}): [string, Text][] {
  checkObject('env', env)
  return Object.entries(env as object)
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => [
      checkMatch('env', name, variableName, 'an object whose keys are variable names'),
      checkText(`env.${name}`, value),
    ])
}
