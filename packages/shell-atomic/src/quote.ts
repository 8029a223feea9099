import { checkText, type Text } from './text.js'

/** Never puts two quotes side by side within a word: zsh's RC_QUOTES would read them as one literal quote. */
const quoteString = (text: string): string =>
  text.replace(/[^']+|'/g, (part) => (part === "'" ? "\\'" : `'${part}'`))

/** Returns one shell word that stands for exactly `text` in bash, zsh and sh. */
export function quote(text: Text): string {
  const bytes = Buffer.from(checkText('text', text))
  if (bytes.equals(Buffer.from(`${bytes}`))) return quoteString(`${bytes}`) || "''"
  // dash has no $'...', so printf makes the bytes. Final newlines stay outside, where $(...) cannot drop them.
  const body = bytes.toString('latin1').replace(/\n+$/, '')
  const format = body.replace(/[^a-z ./=]/gi, (byte) => `\\${byte.charCodeAt(0).toString(8)}`)
  return `"$(\\unset -f printf 2>/dev/null||\\:;\\printf '${format}')${bytes.subarray(body.length)}"`
}
