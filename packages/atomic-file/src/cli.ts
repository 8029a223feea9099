import { cp, lstat, readFile, realpath } from 'node:fs/promises'
import { codeOf } from '@x/core'
import { LONGEST_RECORD, RECORD_MAGIC } from '@x/lock/internal'
import manifest from '../package.json' with { type: 'json' }
import { HELP, type Invocation, parseArguments } from './cli/arguments.js'
import { CommandFailure, runCommand } from './cli/command.js'
import {
  listReleases,
  pinDirectory,
  pruneReleases,
  publishDirectory,
  type Release,
  rollbackDirectory,
} from './releases/index.js'

/** What a lock or a write that is under way keeps in the source is no part of a release, nor is any socket. */
async function isContent(path: string): Promise<boolean> {
  const stats = await lstat(path).catch(() => undefined)
  if (!stats || stats.isSocket()) return false
  if (stats.isDirectory()) return !/\.lock(\.owner)?\.d$|[\\/]\.[^\\/]+\.stage$/.test(path)
  if (!stats.isFile() || !/\.lock(\.owner)?$/.test(path) || stats.size > LONGEST_RECORD) return true
  return readFile(path, 'latin1').then(
    (text) => !text.startsWith(RECORD_MAGIC),
    () => false,
  )
}

/** Each gives the lines to print. */
const ACTIONS: Record<Invocation['action'], (invocation: Invocation) => Promise<string[]>> = {
  async publish({ root, from, command, keep, label }) {
    const source = from && (await realpath(from))
    const build = async (directory: string): Promise<void> => {
      // A relative link must go on leading into the release, and not back to the source.
      if (source) await cp(source, directory, { recursive: true, verbatimSymlinks: true, filter: isContent })
      if (command.length > 0) await runCommand(command, directory)
    }
    return [(await publishDirectory(root, build, { keep, label })).path]
  },
  async run({ root, command, label }) {
    const pin = await pinDirectory(root, { label })
    await runCommand(command, pin.path).finally(pin.release)
    return []
  },
  async list({ root, json }) {
    const releases = await listReleases(root)
    return json ? [JSON.stringify(releases)] : releases.map(lineOf)
  },
  rollback: async ({ root, to }) => [(await rollbackDirectory(root, { to })).path],
  prune: async ({ root, keep }) => (await pruneReleases(root, { keep })).removed,
}

function lineOf({ name, label, current, kept, pins }: Release): string {
  const state = current ? 'current' : kept ? 'kept' : ''
  const pinners = pins.map(
    ({ pid, label }) => `pinned by pid ${pid}${label ? ` ${JSON.stringify(label)}` : ''}`,
  )
  return [name, state.padEnd(7), ...(label ? [JSON.stringify(label)] : []), ...pinners].join('  ').trimEnd()
}

function statusOf(error: unknown): number {
  if (error instanceof CommandFailure) return error.status
  const code = codeOf(error) ?? ''
  if (code === 'ERR_INVALID_ARG_VALUE' || code.startsWith('ERR_PARSE_ARGS')) return 64
  return code === 'ENOENT' ? 66 : code === 'ELOCKTIMEOUT' ? 75 : 74
}

/** Runs `x-release`, and gives its exit status. */
export async function main(argv: string[]): Promise<number> {
  try {
    const invocation = parseArguments(argv)
    if (typeof invocation === 'string') console.log(invocation === 'help' ? HELP : manifest.version)
    else for (const line of await ACTIONS[invocation.action](invocation)) console.log(line)
    return 0
  } catch (error) {
    const [status, { message }] = [statusOf(error), error as Error]
    const isUsage = status === 64 && !(error instanceof CommandFailure)
    if (message) console.error(`x-release: ${message}${isUsage ? '\nSee x-release --help.' : ''}`)
    return status
  }
}
