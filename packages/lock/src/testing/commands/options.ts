import { realpathSync, statSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { absolute, aName, badArgument, checkOptions, isObject, type Rule, refuse } from '@x/core'
import { aCommand, aModule, anEnvironment, aTimeLimit } from '../options.js'
import type { RaceReport, Surroundings } from '../race-types.js'
import { processesIn } from '../scheduler.js'
import { SEARCH_RULES, type SearchOptions } from '../search.js'
import { isWithin } from './steps.js'

/** A program and its arguments, or a line for the shell. */
type Words = readonly string[] | string

export interface CommandsOptions extends SearchOptions, Pick<Surroundings, 'env'> {
  /** `{dir}`, in a command or a variable, stands for the path of the copy. */
  commands: readonly (Words | ({ command: Words } & Pick<Surroundings, 'env'>))[]
  /** The directory that each run starts from a copy of. An empty one by default. */
  files?: string | URL | undefined
  /** In place of the comparison with serial runs. It fails an order by throwing, or by giving `false`. */
  invariant?: ((report: RaceReport<string> & { dir: string }) => unknown) | undefined
  /** The longest that one run may take, in ms: 30,000 by default. */
  timeout?: number | undefined
  /** How long a program may be silent, in ms, beyond what it takes alone: 1,000 by default. */
  patience?: number | undefined
}

export interface Launch extends Pick<Surroundings, 'env'> {
  command: Words
  /** For messages. */
  name: string
}

export interface Settings {
  launches: Launch[]
  source: string | undefined
  timeout: number
  patience: number
}

/** Each order of them is run serially, and five have 120. */
const MOST_COMMANDS = 5

const someWords: Rule = [
  `${aCommand[0]}, or a line for the shell`,
  (value) => aCommand[1](value) || aName[1](value),
]

const RULES: Record<keyof CommandsOptions, Rule> = {
  commands: [
    `an array of 1 to ${MOST_COMMANDS} commands`,
    (value) => Array.isArray(value) && value.length > 0 && value.length <= MOST_COMMANDS,
  ],
  files: aModule,
  env: anEnvironment,
  ...SEARCH_RULES,
  timeout: aTimeLimit,
  patience: aTimeLimit,
}

function sourceOf(files: string | URL): string {
  const isDirectory = statSync(absolute(files), { throwIfNoEntry: false })?.isDirectory()
  if (!isDirectory) throw badArgument(`Option "files" must be a directory that exists; got "${files}"`)
  const source = realpathSync.native(absolute(files))
  if (!isWithin(realpathSync.native(tmpdir()), source)) return source
  throw badArgument(
    `Option "files" must not hold the temporary directory, where it is copied to; got "${files}"`,
  )
}

/** Checks the options, and fills in their defaults. Each command gets its whole environment. */
export function settingsOf(options: CommandsOptions): Settings {
  checkOptions(options, RULES)
  const { commands, files, replay, kill, timeout = 30_000, patience = 1000 } = options
  if (processesIn(replay) > commands.length)
    refuse('Option "replay"', `an order of commands 0 to ${commands.length - 1}`, replay)
  if (commands.length === 1 && !kill && !replay) refuse('Option "kill", with only one command,', 'true', kill)
  const launches = commands.map((given, index): Launch => {
    const own = (isObject(given) ? given : { command: given }) as Launch
    if (!someWords[1](own.command)) refuse(`Command ${index}`, someWords[0], own.command)
    checkOptions(own, { command: someWords, env: anEnvironment })
    const name = `Command ${index} (${[own.command].flat().join(' ')})`
    return { command: own.command, env: { ...options.env, ...own.env }, name }
  })
  return { launches, source: files && sourceOf(files), timeout, patience }
}
