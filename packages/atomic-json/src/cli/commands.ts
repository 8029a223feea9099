import { type Edit, editFile, KEEP, readVersion } from '@x/atomic-file/internal'
import { fs, runAsync, runSync } from '@x/core'
import { mentionBackup, refuseReset, restore } from '../backup.js'
import { fileOf } from '../commit.js'
import { sourceOf } from '../document/source.js'
import { isContainer } from '../document/tree.js'
import { placeOf, unsupportedFormat } from '../errors.js'
import { DEFAULT_FORMAT } from '../formats/json/json.js'
import type { Outline } from '../formats/shared/original.js'
import { open, render } from '../opened.js'
import type { Settings } from '../options.js'
import type { Flags } from './arguments.js'
import { Failure, Status } from './failure.js'
import { emptyFor, getAt, type KeyPath, parseKeyPath, setAt, unsetAt } from './key-path.js'
import { mergePatch } from './merge-patch.js'
import { amountOf, jsonOf, numberIn, printed, spelledDocument, sum, textOf } from './values.js'

interface Command {
  /** What follows FILE. Those in brackets may be left out. */
  operands: string[]
  /** Gives the line to print, if any. */
  run(settings: Settings, operands: string[], flags: Flags): Promise<string | undefined>
}

type Step = (doc: unknown) => unknown

/** Commits what `step` makes of the document; `undefined` stands for a missing file, both ways. */
function update(settings: Settings, flags: Flags, step: Step): Promise<undefined> {
  const whole: Step = (doc) => {
    const unsupported =
      doc === undefined && !settings.format && !flags.format && unsupportedFormat(settings.path)
    if (unsupported && !settings.path.endsWith('.json5'))
      throw new Failure(
        Status.usage,
        `${unsupported} To write ${settings.path} in another, name that with --format.`,
      )
    if (flags.document === undefined) return step(doc)
    const [all, index] = [(doc ?? []) as unknown[], Number(flags.document)]
    if (index > all.length)
      throw new Failure(Status.data, `${settings.path} has no document ${index}: it holds ${all.length}.`)
    const next = step(all[index] ?? undefined)
    if (next !== undefined) all[index] = next
    return next === undefined ? doc : all
  }
  return runAsync(editFile(fileOf(settings), ([bytes]) => updating(bytes, settings, whole), false))
}

function* updating(bytes: Buffer | undefined, settings: Settings, step: Step): ReturnType<Edit<undefined>> {
  const file = yield* open(bytes, settings, false, true)
  if (!file.exists) yield* refuseReset(settings, false)
  const next = step(file.doc)
  return {
    changes: [next === undefined ? KEEP : render(file, next).change],
    result: undefined,
    // A step is no user's callback, and may run again on another program's save.
    redo: ([saved]) => updating(saved, settings, step),
  }
}

/** `undefined` if the file is missing or holds no document. */
function readOutline(settings: Settings): Outline | undefined {
  try {
    const { text } = sourceOf(runSync(readVersion(settings, true)), settings)
    const outline = text === '' ? undefined : (settings.format ?? DEFAULT_FORMAT).outline?.(text, settings)
    return outline?.value === undefined ? undefined : outline
  } catch (error) {
    throw runSync(mentionBackup(error, settings, true))
  }
}

/** Where nothing nests, a dot is a part of the name. */
function keyPathOf(key: string, settings: Settings): KeyPath {
  const path = parseKeyPath(key)
  return settings.format?.flat && path.dotted ? { keys: [path.keys.join('.')], dotted: false } : path
}

export const COMMANDS: Record<string, Command> = {
  get: {
    operands: ['[KEY]'],
    async run(settings, [key], { json, document }) {
      const path = key === undefined ? { keys: [], dotted: false } : keyPathOf(key, settings)
      if (document !== undefined) path.keys.unshift(String(Number(document)))
      const outline = readOutline(settings)
      if (!outline) {
        runSync(refuseReset(settings, true))
        throw new Failure(Status.noFile, `${settings.path} is missing or holds no document.`)
      }
      const found = getAt(outline.value, path)
      if (found === undefined)
        throw new Failure(Status.noKey, `${settings.path} has nothing at ${placeOf(path.keys)}.`)
      if (typeof found === 'string' && !json) return found
      const manner = json ? 'json' : isContainer(found) ? 'loose' : 'bare'
      return printed(getAt(spelledDocument(outline, settings.path, manner), path), settings.path)
    },
  },

  set: {
    operands: ['KEY', 'VALUE'],
    async run(settings, [key = '', word = ''], flags) {
      const path = keyPathOf(key, settings)
      // Input is read before the lock is taken, so that a slow pipe holds up nobody.
      const text = await textOf(word, settings.maxBytes)
      const value = flags.json ? jsonOf(text, 'VALUE') : text
      return update(settings, flags, (doc = emptyFor(path.keys[0])) => {
        setAt(doc, path, value)
        return doc
      })
    },
  },

  unset: {
    operands: ['KEY'],
    async run(settings, [key = ''], flags) {
      const path = keyPathOf(key, settings)
      // Taking the lock would create the file's directories.
      if (!fs.statSync(settings.path, { throwIfNoEntry: false })) return undefined
      return update(settings, flags, (doc) => {
        unsetAt(doc, path)
        return doc
      })
    },
  },

  merge: {
    operands: ['PATCH'],
    async run(settings, [word = ''], flags) {
      const patch = jsonOf(await textOf(word, settings.maxBytes), 'PATCH')
      return update(settings, flags, (doc) => mergePatch(doc, patch))
    },
  },

  incr: {
    operands: ['KEY', '[BY]'],
    async run(settings, [key = '', by = '1'], flags) {
      const path = keyPathOf(key, settings)
      const amount = amountOf(by)
      const isText = settings.format?.flat
      let total: number | bigint = 0
      await update(settings, flags, (doc = {}) => {
        const stored = getAt(doc, path)
        const found = stored === undefined ? 0 : isText ? numberIn(String(stored)) : stored
        if (typeof found !== 'number' && typeof found !== 'bigint') {
          const advice = isText ? '' : ' Set one with --json.'
          throw new Failure(Status.data, `The value at ${placeOf(path.keys)} is not a number.${advice}`)
        }
        total = sum(found, amount)
        setAt(doc, path, isText ? String(total) : total)
        return doc
      })
      return String(total)
    },
  },

  restore: {
    operands: [],
    run: async (settings) => void (await runAsync(restore(settings, false))),
  },
}
