// A document's version is the number of migrations that have been applied to it.
import { awaited, type Steps } from '@x/core'
import { type Container, contains, isContainer, isObject } from './document/tree.js'
import { JsonError } from './errors.js'
import type { Settings } from './options.js'

/** The version of a stored document. It is 0 without one, and is refused if this program cannot know it. */
function versionOf(doc: unknown, { path, versionKey, migrations = [] }: Settings): number {
  const stored = isObject(doc) && Object.hasOwn(doc, versionKey) ? doc[versionKey] : 0
  const refuse = (problem: string): never => {
    throw new JsonError('EJSONVERSION', path, `The "${versionKey}" of ${path} ${problem}.`)
  }
  if (isContainer(stored) || !/^\d+$/.test(String(stored)))
    refuse('is not a whole number. Repair it, or choose another key with option "versionKey"')
  if (Number(stored) > migrations.length)
    refuse(`is past ${migrations.length}, so a newer program wrote it. Upgrade this one`)
  return Number(stored)
}

export function isBehind(doc: unknown, settings: Settings): boolean {
  return settings.migrations !== undefined && versionOf(doc, settings) < settings.migrations.length
}

/** Brings a document up to date. It may be edited in place. */
export function* migrate(stored: unknown, settings: Settings, sync: boolean): Steps<unknown> {
  const { path, migrations = [] } = settings
  let doc = stored
  for (let version = versionOf(doc, settings); version < migrations.length; version++) {
    const name = `Migration ${version}`
    const returned = yield* awaited(migrations[version]?.(doc), sync, name, path)
    const next = returned === undefined ? doc : returned
    // An arrow function without braces returns whatever its expression gives.
    if (!isObject(next) || (next !== doc && isContainer(doc) && contains(doc, next))) {
      const problem = `${name} for ${path} did not give a whole document`
      const advice = 'Edit the document and return nothing, or return a new object'
      throw new JsonError('EJSONRETURN', path, `${problem}. ${advice}.`)
    }
    doc = withVersion(next, version + 1, settings)
  }
  return doc
}

/** What this program made is of its own version, unless it says otherwise. */
export function stamped(doc: unknown, settings: Settings): unknown {
  const { path, migrations, versionKey } = settings
  if (!migrations) return doc
  if (!isObject(doc)) {
    const message = `The document for ${path} must be an object, to hold its version.`
    throw new JsonError('EJSONVERSION', path, message)
  }
  if (doc[versionKey] === undefined) return withVersion(doc, migrations.length, settings)
  versionOf(doc, settings)
  return doc
}

function withVersion(doc: Container, version: number, { versionKey, format }: Settings): Container {
  return { ...doc, [versionKey]: format?.flat ? String(version) : version }
}
