import { badArgument } from './errors.js'

/** What an option must be, in words and as a test. `undefined` always passes. */
export type Rule = readonly [expected: string, accepts: (value: unknown) => boolean]

export const aBoolean: Rule = ['true or false', (value) => typeof value === 'boolean']
export const aFunction: Rule = ['a function', (value) => typeof value === 'function']
export const aName: Rule = ['a non-empty string', (value) => typeof value === 'string' && value !== '']
/** Known by what it can do, since jsdom and other realms have an `AbortSignal` of their own. */
export const aSignal: Rule = [
  'an AbortSignal',
  (value) =>
    isObject(value) && typeof value.aborted === 'boolean' && typeof value.addEventListener === 'function',
]
export const aPath: Rule = ['a non-empty path or a file: URL', (value) => aName[1](value) || isFileUrl(value)]

export function isInteger(value: unknown, least: number, most = Number.MAX_SAFE_INTEGER): boolean {
  return Number.isInteger(value) && Number(value) >= least && Number(value) <= most
}

export function anInteger(least: number, most?: number): Rule {
  const range = most === undefined ? `of ${least} or more` : `from ${least} to ${most}`
  return [`an integer ${range}`, (value) => isInteger(value, least, most)]
}

export const aCount: Rule = ['an integer of 0 or more', (value) => isInteger(value, 0)]

/** By its shape, since a test runner or a `vm` context can have a `URL` class of its own. */
export function isFileUrl(value: unknown): value is URL {
  return isObject(value) && value.protocol === 'file:' && typeof value.href === 'string'
}

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value)
}

/** The fields of a stored record; `undefined` unless the text is a JSON object. */
export function parseObject(text: string): Record<string, unknown> | undefined {
  try {
    const value: unknown = JSON.parse(text)
    return isObject(value) ? value : undefined
  } catch {
    return undefined
  }
}

/** Throws the error for a bad argument or option. */
export function refuse(name: string, expected: string, got: unknown, path?: string): never {
  throw badArgument(`${name} must be ${expected}; got ${describe(got)}`, path)
}

export function check(name: string, value: unknown, [expected, accepts]: Rule, path?: string): void {
  if (!accepts(value)) refuse(name, expected, value, path)
}

/** Refuses an option that breaks its rule, and one that has none: a misspelt option is not ignored. */
export function checkOptions(options: unknown, rules: Readonly<Record<string, Rule>>, path?: string): void {
  if (options === undefined) return
  if (!isObject(options)) refuse('options', 'an object', options, path)
  for (const name in options) {
    if (options[name] === undefined) continue
    const rule = Object.hasOwn(rules, name) ? rules[name] : undefined
    if (!rule)
      throw badArgument(`Unknown option "${name}"; expected one of ${Object.keys(rules).join(', ')}`, path)
    check(`Option "${name}"`, options[name], rule, path)
  }
}

function describe(value: unknown): string {
  if (typeof value === 'string') return JSON.stringify(value.length > 40 ? `${value.slice(0, 40)}...` : value)
  if (typeof value === 'function') return 'a function'
  if (Array.isArray(value)) return value.length === 0 ? 'an empty array' : 'an array'
  return isObject(value) ? 'an object' : String(value)
}
