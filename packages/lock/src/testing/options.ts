import { pathToFileURL } from 'node:url'
import { aName, isObject, type Rule } from '@x/core'

export const aModule: Rule = ['a path or a file: URL', (value) => aName[1](value) || value instanceof URL]
export const anEnvironment: Rule = ['an object of environment variables', isObject]
export const aTimeLimit: Rule = [
  'a number of milliseconds above 0',
  (value) => typeof value === 'number' && value > 0,
]

export function moduleUrl(module: string | URL): URL {
  return module instanceof URL || module.startsWith('file:') ? new URL(module) : pathToFileURL(module)
}
