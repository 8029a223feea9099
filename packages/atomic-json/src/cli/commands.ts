import { readVersion } from '@x/atomic-file/internal'
import { runAsync, runSync } from '@x/core'
import type { Change } from '../changes.js'
import { commit } from '../commit.js'
import { placeOf } from '../errors.js'
import { Draft, sourceOf } from '../formats/json/draft.js'
import { type Settings, sizeCheck } from '../options.js'
import { Failure, Status } from './failure.js'
import { getAt, parseKeyPath, setAt, unsetAt } from './key-path.js'
import { mergePatch } from './merge-patch.js'
import { amountOf, format, jsonOf, parseExactly, sum, textOf } from './values.js'

interface Command {
  /** What follows FILE. Those in brackets may be left out. */
  operands: string[]
  /** Gives the line to print, if any. */
  run(settings: Settings, operands: string[], json: boolean): Promise<string | undefined>
}

/** Commits what `step` makes of the document; `undefined` stands for a missing file, both ways. */
function update(settings: Settings, step: (doc: unknown) => unknown): Promise<undefined> {
  // biome-ignore lint/correctness/useYield: these changes never wait
  const change: Change<undefined> = function* (source) {
    const draft = new Draft(source, settings)
    const next = step(draft.doc)
    return [next === undefined ? source : draft.render(draft.check(next)), undefined]
  }
  return runAsync(commit(settings, change, false))
}

function readBytes(settings: Settings): Buffer | undefined {
  return runSync(readVersion(settings.path, true, sizeCheck(settings)))
}

export const COMMANDS: Record<string, Command> = {
  get: {
    operands: ['[KEY]'],
    async run(settings, [key], json) {
      const path = key === undefined ? { keys: [], dotted: false } : parseKeyPath(key)
      const doc = parseExactly(sourceOf(readBytes(settings), settings).text, settings.path)
      if (doc === undefined)
        throw new Failure(Status.noFile, `${settings.path} is missing or holds no document.`)
      const value = getAt(doc, path)
      if (value === undefined)
        throw new Failure(Status.noKey, `${settings.path} has nothing at ${placeOf(path.keys)}.`)
      return typeof value === 'string' && !json ? value : format(value)
    },
  },

  set: {
    operands: ['KEY', 'VALUE'],
    async run(settings, [key = '', word = ''], json) {
      const path = parseKeyPath(key)
      // Input is read before the lock is taken, so that a slow pipe holds up nobody.
      const text = await textOf(word, settings.maxBytes)
      const value = json ? jsonOf(text, 'VALUE') : text
      return update(settings, (doc = {}) => {
        setAt(doc, path, value)
        return doc
      })
    },
  },

  unset: {
    operands: ['KEY'],
    async run(settings, [key = '']) {
      const path = parseKeyPath(key)
      return update(settings, (doc) => {
        unsetAt(doc, path)
        return doc
      })
    },
  },

  merge: {
    operands: ['PATCH'],
    async run(settings, [word = '']) {
      const patch = jsonOf(await textOf(word, settings.maxBytes), 'PATCH')
      return update(settings, (doc) => mergePatch(doc, patch))
    },
  },

  incr: {
    operands: ['KEY', '[BY]'],
    async run(settings, [key = '', by = '1']) {
      const path = parseKeyPath(key)
      const amount = amountOf(by)
      let total: number | bigint = 0
      await update(settings, (doc = {}) => {
        const found = getAt(doc, path)
        if (found !== undefined && typeof found !== 'number' && typeof found !== 'bigint') {
          throw new Failure(
            Status.data,
            `The value at ${placeOf(path.keys)} is not a number. Set one with --json.`,
          )
        }
        total = sum(found ?? 0, amount)
        setAt(doc, path, total)
        return doc
      })
      return String(total)
    },
  },
}
