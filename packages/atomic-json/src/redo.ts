// Another program saved a file while a callback ran. The callback's change is made again, on the file as it now is.
import { type Edit, type EditContext, KEEP } from '@x/atomic-file/internal'
import type { Steps } from '@x/core'
import { changeOf } from './commit.js'
import { withDefaults } from './document/defaults.js'
import { Draft } from './document/draft.js'
import { changedError, merge } from './document/merge.js'
import { documentOf } from './document/source.js'
import { copy, own } from './document/tree.js'
import { before, type Next, type Opened, open, validate } from './opened.js'
import type { Form } from './types.js'

/** `nexts` and `result` are what came of the callback on `files`. */
export function* redoing(
  files: readonly Opened[],
  nexts: readonly Next[],
  form: Form,
  result: unknown,
  contents: readonly (Buffer | undefined)[],
  { sync }: EditContext,
): ReturnType<Edit<unknown>> {
  const unsaved = form === 'list' ? nexts.map(({ value }) => value) : nexts[0]?.value
  const redone: Next[] = []
  for (const [index, file] of files.entries()) {
    const [ours, bytes] = [nexts[index] as Next, contents[index]]
    const isSame = bytes && file.bytes ? bytes.equals(file.bytes) : bytes === file.bytes
    try {
      redone.push(isSame ? ours : yield* merged(file, ours, bytes, sync))
    } catch (cause) {
      // A callback that changed nothing in this file has nothing to lose.
      if (ours.change === KEEP) redone.push(ours)
      else throw changedError(file.settings.path, unsaved, cause)
    }
  }
  return {
    changes: redone.map(({ change }) => change),
    result: form === 'mutate' ? redone[0]?.value : result,
  }
}

function* merged(file: Opened, ours: Next, bytes: Buffer | undefined, sync: boolean): Steps<Next> {
  const settings = { ...file.settings, ifCorrupt: undefined }
  const now = yield* open(bytes, settings, sync)
  // From the three texts, where long integers have all their digits and defaults are absent.
  const exact = { ...settings, bigint: true }
  const theirs = file.exists && !now.exists ? undefined : before(now, exact)
  const [draft, mine] = [new Draft(now.draft.source, exact), new Draft(ours.source, exact)]
  // What is read of our text is spelled as there. Being a copy, it takes the place of none of theirs.
  const take = (keys: readonly string[]): unknown => copy(keys.reduce(own, mine.doc))
  const doc = merge(before(file, exact), documentOf(ours.source, exact), theirs, { take })
  const source = draft.render(draft.edited(draft.editing.check(doc)), [mine.editing])
  const value = withDefaults(documentOf(source, settings), settings.defaults)
  yield* validate(now, value, sync)
  return { value, source, change: ours.change === KEEP ? KEEP : changeOf(now.stored, source) }
}
