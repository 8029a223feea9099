import { codeOf, explain, paths } from '@x/core'
import type { Format } from '../formats/format.js'
import type { Flags } from './arguments.js'
import { badUsage } from './failure.js'

/** For each format, the names of its files and how to load it. The first that matches counts. */
const FORMATS: Record<string, [names: RegExp, load: (flags: Flags) => Promise<Format | undefined>]> = {
  json: [/\.jsonc?$/i, async () => undefined],
  toml: [/\.toml$|^(Cargo|poetry|uv)\.lock$|^Pipfile$/i, async () => (await import('../toml.js')).toml()],
  yaml: [/\.ya?ml$/i, async (flags) => (await import('../yaml.js')).yaml({ documents: 'document' in flags })],
  dotenv: [/^\.env\.|\.env$/i, async () => (await import('../dotenv.js')).dotenv()],
}

const NAMED = /\.(jsonc?|toml|ya?ml)$/i

/** The format that was asked for, or else the one that the file's name suggests. `undefined` is JSON. */
export async function formatOf(file: string, flags: Flags): Promise<Format | undefined> {
  const { format: asked, document } = flags
  const [name, found] =
    Object.entries(FORMATS).find(([name, [names]]) =>
      asked === undefined ? names.test(paths.basename(file)) : name === asked,
    ) ?? []
  if (!found && asked !== undefined)
    throw badUsage(`--format must be one of ${Object.keys(FORMATS).join(', ')}; got "${asked}".`)
  if (document !== undefined && (name !== 'yaml' || !/^\d+$/.test(document)))
    throw badUsage('--document takes a number from 0, and is only for YAML.')
  return found?.[1](flags)
}

/** A file that does not parse may be sound, and only of another format than was supposed. */
export function doubtFormat(error: unknown, file: string): unknown {
  if (codeOf(error) !== 'EJSONPARSE' || NAMED.test(file)) return error
  return explain(error, 'If it is in another format, name that with --format.')
}
