import { editFile, readVersion } from '@x/atomic-file/internal'
import { fs, runAsync, runSync, type Steps } from '@x/core'
import { mentionBackup, refuseReset, restore } from '../backup.js'
import { fileOf, isBlank } from '../commit.js'
import { sourceOf } from '../document/source.js'
import { isContainer } from '../document/tree.js'
import { type Step, updating } from '../editing.js'
import { placeOf, unsupportedFormat } from '../errors.js'
import { DEFAULT_FORMAT } from '../formats/json/json.js'
import type { Outline } from '../formats/shared/original.js'
import type { Settings } from '../options.js'
import { comesBack, GRACE_MS } from '../saving.js'
import type { Flags } from './arguments.js'
import { badData, badUsage, Failure, Status } from './failure.js'
import { emptyFor, getAt, type KeyPath, parseKeyPath, setAt, unsetAt } from './key-path.js'
import { mergePatch } from './merge-patch.js'
import { amountOf, jsonOf, numberIn, printed, spelledDocument, sum, textOf } from './values.js'

interface Command {
  /** What follows FILE. Those in brackets may be left out. */
  operands: string[]
  /** Gives the line to print, if any. */
  run(settings: Settings, operands: string[], flags: Flags): Promise<string | undefined>
}

/** Commits what `step` makes of the document, or of the one that `--document` names. */
async function update(settings: Settings, flags: Flags, step: Step): Promise<undefined> {
  const whole: Step = (doc) => {
    if (doc === undefined) refuseToStart(settings, flags)
    if (flags.document === undefined) return step(doc)
    const [all, index] = [(doc ?? []) as unknown[], Number(flags.document)]
    if (index > all.length)
      throw badData(`${settings.path} has no document ${index}: it holds ${all.length}.`)
    const next = step(all[index] ?? undefined)
    if (next !== undefined) all[index] = next
    return next === undefined ? doc : all
  }
  await runAsync(editFile(fileOf(settings), updating.bind(undefined, whole, settings, 'mutate'), false))
}

/** A file without a document is not begun anew over its backup, nor as JSON under another format's name. */
function refuseToStart(settings: Settings, flags: Flags): void {
  const { path, format } = settings
  runSync(refuseReset(settings, true))
  const unsupported = !format && !flags.format && !path.endsWith('.json5') && unsupportedFormat(path)
  if (unsupported) throw badUsage(`${unsupported} To write ${path} in another, name that with --format.`)
}

/** `undefined` if the file is missing or holds no document. It waits for another program's save, as `read` does. */
function* readOutline(settings: Settings): Steps<Outline | undefined> {
  try {
    let bytes: Buffer | undefined
    do bytes = yield* readVersion(settings, false, isBlank)
    while (!bytes && (yield* comesBack(settings.path, false, GRACE_MS)))
    const { text } = sourceOf(bytes, settings)
    const outline = text === '' ? undefined : (settings.format ?? DEFAULT_FORMAT).outline?.(text, settings)
    return outline?.value === undefined ? undefined : outline
  } catch (error) {
    throw yield* mentionBackup(error, settings, false)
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
      const outline = await runAsync(readOutline(settings))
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
      const isMissing = !fs.statSync(settings.path, { throwIfNoEntry: false })
      if (isMissing && !(await runAsync(comesBack(settings.path, false)))) return undefined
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
          throw badData(`The value at ${placeOf(path.keys)} is not a number.${advice}`)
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
