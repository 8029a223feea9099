import { parseArgs } from 'node:util'
import { dialectName } from '../node/shell.js'
import type { Shell } from '../options.js'
import { quote } from '../quote.js'
import { secretPatterns } from '../secrets.js'

export class UsageError extends Error {}

const terminalFlags = ['shell', 'dir', 'exclude', 'exclude-secrets', 'definitions']
const callFlags = [...terminalFlags, 'cwd', 'env', 'marker']

const flagsOf = {
  write: ['shell', 'path', 'from'],
  capture: ['shell', 'path', 'exclude', 'exclude-secrets'],
  restore: ['shell', 'path'],
  init: terminalFlags,
  wrap: callFlags,
  dispose: ['shell', 'dir'],
  run: [...callFlags, 'no-login', 'interactive', 'startup-timeout'],
}
const switches = ['exclude-secrets', 'definitions', 'no-login', 'interactive', 'help']

export interface Arguments {
  action: keyof typeof flagsOf
  /** Every value that each flag was given. A switch has the value ''. */
  flags: Map<string, string[]>
  /** What follows `--`. */
  words: string[]
}

/** A flag takes the next word as its value whatever that is, so a value may start with a dash. */
export function parse([action = '', ...args]: string[]): Arguments {
  if (!Object.hasOwn(flagsOf, action))
    throw new UsageError(action ? `unknown action "${action}"` : 'name an action')
  const parsed: Arguments = { action: action as Arguments['action'], flags: new Map(), words: [] }
  const known = [...flagsOf[parsed.action], 'help']
  const valued = known.filter((name) => !switches.includes(name))
  const options = Object.fromEntries(valued.map((name) => [name, { type: 'string' as const }]))
  for (const token of parseArgs({ args, options, strict: false, tokens: true }).tokens) {
    if (token.kind === 'option-terminator' && known.includes('cwd')) {
      return { ...parsed, words: args.slice(token.index + 1) }
    }
    if (token.kind !== 'option' || !known.includes(token.name)) {
      throw new UsageError(
        `${action} does not take "${token.kind === 'option' ? token.rawName : args[token.index]}"`,
      )
    }
    if (valued.includes(token.name) === (token.value === undefined)) {
      throw new UsageError(`${token.rawName} takes ${token.value === undefined ? 'a' : 'no'} value`)
    }
    parsed.flags.set(token.name, [...(parsed.flags.get(token.name) ?? []), token.value ?? ''])
  }
  return parsed
}

export function optional({ flags }: Arguments, name: string): string | undefined {
  return flags.get(name)?.at(-1)
}

export function required(args: Arguments, name: string): string {
  const value = optional(args, name)
  if (!value) throw new UsageError(`${args.action} needs --${name}`)
  return value
}

/** The program that --shell names, and its dialect. */
export function shellOf(args: Arguments): { program: string; shell: Shell } {
  const program = optional(args, 'shell') ?? 'bash'
  const shell = dialectName(program)
  if (!shell)
    throw new UsageError(`--shell takes bash, zsh, sh, dash or ash, or a path to one; got "${program}"`)
  return { program, shell }
}

export function excludeOf({ flags }: Arguments): string[] {
  return [...(flags.get('exclude') ?? []), ...(flags.has('exclude-secrets') ? secretPatterns : [])]
}

/** What .bashrc or .zshrc defines is of little use without the variables beside it. */
export function hasDefinitions({ flags }: Arguments): boolean {
  return flags.has('definitions') || flags.has('interactive')
}

/** One word is shell code; several are a program and its arguments. */
export function commandOf({ action, words }: Arguments): string {
  if (words[0] === undefined) throw new UsageError(`${action} needs a command after --`)
  return words.length === 1 ? words[0] : words.map(quote).join(' ')
}

export function envOf({ flags }: Arguments): Record<string, string> {
  const pairs = (flags.get('env') ?? []).map((pair) => {
    const at = pair.indexOf('=')
    if (at > 0) return [pair.slice(0, at), pair.slice(at + 1)]
    if (Object.hasOwn(process.env, pair)) return [pair, process.env[pair]]
    throw new UsageError('--env takes NAME=VALUE, or the NAME of a variable in the environment')
  })
  return Object.fromEntries(pairs)
}
