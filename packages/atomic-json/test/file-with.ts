import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { scratch } from '../../../test/support/scratch.js'

/** A file with this content, or a path with no file, alone in a directory. */
export function fileWith(content?) {
  const path = join(scratch(), 'doc.json')
  if (content !== undefined) writeFileSync(path, content)
  return path
}
