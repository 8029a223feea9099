import { mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { onTestFinished, vi } from 'vitest'

/** A new, empty directory that goes when the running test ends. */
export function scratch() {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), 'x-test-')))
  // A holder that has not been killed yet can add an entry meanwhile.
  onTestFinished(() => vi.waitFor(() => rmSync(dir, { recursive: true, force: true }), 10_000))
  return dir
}

/** A path alone in a new directory, with a file there if there is any content. */
export function fileWith(content, name = 'doc.json') {
  const path = join(scratch(), name)
  if (content !== undefined) writeFileSync(path, content)
  return path
}
