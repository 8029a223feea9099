import { type Edit, editFile, readVersion } from '@x/atomic-file/internal'
import { fs, runAsync, runSync } from '@x/core'
import { mentionBackup, refuseReset, restore } from '../backup.js'
import { changeOf, fileOf } from '../commit.js'
import { check } from '../document/check.js'
import { documentOf, sourceOf } from '../document/source.js'
import { placeOf } from '../errors.js'
import { open, render } from '../opened.js'
import { type Settings, sizeCheck } from '../options.js'
import { Failure, Status } from './failure.js'
import { getAt, type KeyPath, parseKeyPath, setAt, unsetAt } from './key-path.js'
import { mergePatch } from './merge-patch.js'
import { amountOf, format, jsonOf, numberIn, parseExactly, sum, textOf } from './values.js'

interface Command {
  /** What follows FILE. Those in brackets may be left out. */
  operands: string[]
  /** Gives the line to print, if any. */
  run(settings: Settings, operands: string[], flags: { json?: boolean }): Promise<string | undefined>
}

type Step = (doc: unknown) => unknown

/** Commits what `step` makes of the document; `undefined` stands for a missing file, both ways. */
function update(settings: Settings, step: Step): Promise<undefined> {
  return runAsync(editFile(fileOf(settings), ([bytes]) => updating(bytes, settings, step), false))
}

function* updating(bytes: Buffer | undefined, settings: Settings, step: Step): ReturnType<Edit<undefined>> {
  const file = yield* open(bytes, settings, false, true)
  if (!file.exists) yield* refuseReset(settings, false)
  const next = step(file.doc)
  return [[next === undefined ? undefined : changeOf(file.stored, render(file, next).source)], undefined]
}

function readDocument(settings: Settings): unknown {
  try {
    const source = sourceOf(runSync(readVersion(settings.path, true, sizeCheck(settings))), settings)
    return settings.format ? documentOf(source, settings) : parseExactly(source.text, settings.path)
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
    async run(settings, [key], { json }) {
      const path = key === undefined ? { keys: [], dotted: false } : keyPathOf(key, settings)
      const doc = readDocument(settings)
      if (doc === undefined) {
        runSync(refuseReset(settings, true))
        throw new Failure(Status.noFile, `${settings.path} is missing or holds no document.`)
      }
      const found = getAt(doc, path)
      if (found === undefined)
        throw new Failure(Status.noKey, `${settings.path} has nothing at ${placeOf(path.keys)}.`)
      // Dates become strings. NaN and the infinities, which JSON lacks, are printed by name.
      const { value } = check(found, settings.path, {
        name: 'JSON',
        holds: (item) => typeof item === 'number',
      })
      return typeof value === 'string' && !json ? value : format(value)
    },
  },

  set: {
    operands: ['KEY', 'VALUE'],
    async run(settings, [key = '', word = ''], { json }) {
      const path = keyPathOf(key, settings)
      // Input is read before the lock is taken, so that a slow pipe holds up nobody.
      const text = await textOf(word, settings.maxBytes)
      const value = json ? jsonOf(text, 'VALUE', settings) : text
      return update(settings, (doc = {}) => {
        setAt(doc, path, value)
        return doc
      })
    },
  },

  unset: {
    operands: ['KEY'],
    async run(settings, [key = '']) {
      const path = keyPathOf(key, settings)
      // Taking the lock would create the file's directories.
      if (!fs.statSync(settings.path, { throwIfNoEntry: false })) return undefined
      return update(settings, (doc) => {
        unsetAt(doc, path)
        return doc
      })
    },
  },

  merge: {
    operands: ['PATCH'],
    async run(settings, [word = '']) {
      const patch = jsonOf(await textOf(word, settings.maxBytes), 'PATCH', settings)
      return update(settings, (doc) => mergePatch(doc, patch))
    },
  },

  incr: {
    operands: ['KEY', '[BY]'],
    async run(settings, [key = '', by = '1']) {
      const path = keyPathOf(key, settings)
      const amount = amountOf(by)
      const isText = settings.format?.flat
      let total: number | bigint = 0
      await update(settings, (doc = {}) => {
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
