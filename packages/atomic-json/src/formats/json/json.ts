import { aBoolean, checkOptions } from '@x/core'
import type { Editing, Format, FormatContext, Printed } from '../format.js'
import { type Language, openText } from '../shared/editing.js'
import { edit } from './edit.js'
import { type JsonText, outline } from './outline.js'
import { openPlain, parseNatively } from './plain.js'
import { asBigInt, parseSyntax } from './syntax.js'

/** As an editor of its own, it is lent no text that may have comments. */
const editStrictly: typeof edit = (...all) => edit(...all)

/**
 * The default format: JSON, which may have comments and trailing commas. With `comments: false` a file that
 * has either is `EJSONPARSE`, as it is to readers that use `JSON.parse`.
 */
export function json(options?: { comments?: boolean | undefined }): Format {
  checkOptions(options, { comments: aBoolean })
  const comments = options?.comments ?? true
  const language: Language<JsonText> = {
    name: 'JSON',
    outline: (text, { path }) => outline(text, path, comments),
    edit: comments ? edit : editStrictly,
  }

  function open(source: Printed, context: FormatContext): Editing {
    const editor = (): Editing => openText(language, source.text, context)
    return openPlain(source, context, editor) ?? editor()
  }

  return {
    ...language,
    parse: (text, context) =>
      parseNatively(text, context) ??
      parseSyntax(text, context.path, context.bigint ? asBigInt : undefined, comments).value,
    print(value, text, context) {
      const editing = open({ text }, context)
      return editing.print(editing.check(value), []).text
    },
    open,
  }
}

export const DEFAULT_FORMAT: Format = /* @__PURE__ */ json()
