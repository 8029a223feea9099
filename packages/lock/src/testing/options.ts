import { pathToFileURL } from 'node:url'
import { aFunction, aName, anInteger, isObject, type Rule } from '@x/core'
import type { ProcessOptions } from './race-types.js'

export const aModule: Rule = ['a path or a file: URL', (value) => aName[1](value) || value instanceof URL]
export const anEnvironment: Rule = ['an object of environment variables', isObject]
export const aTimeLimit: Rule = [
  'a number of milliseconds above 0',
  (value) => typeof value === 'number' && value > 0,
]

export const aCommand: Rule = [
  'an array of a program and its arguments',
  (value) => Array.isArray(value) && value.length > 0 && value.every((word) => typeof word === 'string'),
]

export const PROCESS_RULES: Record<keyof ProcessOptions, Rule> = {
  processes: anInteger(1, 1000),
  data: ['anything', () => true],
  env: anEnvironment,
  cwd: aModule,
  timeout: aTimeLimit,
  patience: aTimeLimit,
  before: aFunction,
}

export function moduleUrl(module: string | URL): URL {
  return module instanceof URL || module.startsWith('file:') ? new URL(module) : pathToFileURL(module)
}
