// Another program saved a file while a callback ran. The callback's change is made again, on the file as it now is.
import { type Edit, type EditContext, isSameContent, KEEP } from '@x/atomic-file/internal'
import type { Steps } from '@x/core'
import { changeOf } from './commit.js'
import { withDefaults } from './document/defaults.js'
import { Draft } from './document/draft.js'
import { changedError, merge } from './document/merge.js'
import { documentOf, sourceOf } from './document/source.js'
import { copy, own } from './document/tree.js'
import { before, initialOf, type Next, open, validate } from './opened.js'
import type { Form } from './types.js'

/** `all` and `result` are what came of the callback. */
export function* redoing(
  all: readonly Next[],
  form: Form,
  result: unknown,
  contents: readonly (Buffer | undefined)[],
  { sync }: EditContext,
): ReturnType<Edit<unknown>> {
  const unsaved = form === 'list' ? all.map(({ value }) => value) : all[0]?.value
  const redone: Next[] = []
  for (const [index, next] of all.entries()) {
    const bytes = contents[index]
    try {
      redone.push(isSameContent(bytes, next.given) ? next : yield* merged(next, bytes, sync))
    } catch (cause) {
      // A callback that changed nothing in this file has nothing to lose.
      if (next.change === KEEP) redone.push(next)
      else throw changedError(next.settings.path, unsaved, cause)
    }
  }
  return {
    changes: redone.map(({ change }) => change),
    result: form === 'mutate' ? redone[0]?.value : result,
  }
}

function* merged(next: Next, bytes: Buffer | undefined, sync: boolean): Steps<Next> {
  const { given, change } = next
  const settings = { ...next.settings, ifCorrupt: undefined }
  const now = yield* open(bytes, settings, sync)
  // From the three texts, where long integers have all their digits and defaults are absent.
  const exact = { ...settings, bigint: true }
  const ours = sourceOf(change === KEEP ? given : change, exact)
  const stored = documentOf(next.base ?? sourceOf(given, exact), exact)
  const base = stored === undefined ? initialOf(exact, true) : stored
  const theirs = next.existed && !now.exists ? undefined : before(now, exact)
  const [draft, mine] = [new Draft(now.draft.source, exact), new Draft(ours, exact)]
  // What is read of our text is spelled as there. Being a copy, it takes the place of none of theirs.
  const take = (keys: readonly string[]): unknown => copy(keys.reduce(own, mine.doc))
  const doc = merge(base, documentOf(ours, exact), theirs, { take })
  const source = draft.render(draft.edited(draft.editing.check(doc)), [mine.editing])
  const value = withDefaults(documentOf(source, settings), settings.defaults)
  yield* validate(now, value, sync)
  return { ...next, value, change: change === KEEP ? KEEP : changeOf(now.stored, source) }
}
