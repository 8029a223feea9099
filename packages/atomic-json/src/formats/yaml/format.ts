import { constructFromEvents, YAMLException } from 'js-yaml'
import { depthError, JsonError, parseError } from '../../errors.js'
import type { Format } from '../format.js'
import { skipSpace } from '../shared/lines.js'
import { type Source, textFormat } from '../shared/text-format.js'
import { sameValue } from '../shared/values.js'
import { editDocument } from './edit.js'
import { eventsOf } from './events.js'
import { contentStart } from './outline.js'
import { readingSchema } from './schema.js'

/** One YAML 1.2 document, with merge keys. A change keeps the rest of the file as it is. */
export function yaml(): Format {
  return textFormat({
    name: 'YAML',
    maxBytes: 16 * 1024 * 1024,
    holds: (value) => typeof value === 'number',
    read,
    edit: editDocument,
    confirm,
  })
}

function read(text: string, path: string): unknown {
  const documents = documentsIn(text, path)
  if (documents.length > 1) {
    const message = `${path} holds ${documents.length} YAML documents, and only one can be used. Give each a file.`
    throw new JsonError('EJSONPARSE', path, message)
  }
  return skipSpace(text, contentStart(text)) === text.length ? undefined : documents[0]
}

const COMPLEX_KEY = 'a list or a mapping cannot be a key (a value that starts with {{ needs quotes)'

function documentsIn(text: string, path: string): unknown[] {
  try {
    return constructFromEvents(eventsOf(text), {
      source: text,
      schema: readingSchema(),
      maxTotalMergeKeys: 1_000_000,
    })
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error
    if (error.reason.includes('maxDepth')) throw depthError(path)
    // An unquoted password can look like an alias or a tag, and these parts of a reason would quote it.
    const reason = error.reason.replace(/ "(?:.*)"| !<.*>|(?<=characters): .*/s, '')
    const cause = reason.includes('complex keys') ? COMPLEX_KEY : reason
    throw parseError(path, text, error.mark?.position ?? 0, cause, 'YAML')
  }
}

/** Whether a change reaches further through an alias is best learnt by reading the result. */
function confirm(edited: string, next: unknown, { text, path }: Source): void {
  if (!/(?:^|[\s[{,])(?:&\S|<<\s*:)/.test(text)) return
  try {
    if (sameValue(read(edited, path), next)) return
  } catch {
    // An alias has lost its anchor.
  }
  const problem = `This change to ${path} would alter other values too, through a YAML alias or merge key.`
  throw new JsonError('EJSONEDIT', path, `${problem} Make it in an editor.`)
}
