import { Buffer, isUtf8 } from 'node:buffer'
import { checkText, type Text } from './options.js'

/** Never puts two quotes side by side within a word: zsh's RC_QUOTES would read them as one literal quote. */
function quoteString(text: string): string {
  return text.replace(/[^']+|'/g, (part) => (part === "'" ? "\\'" : `'${part}'`))
}

/** dash has no `$'...'`, so printf makes the bytes. Final newlines stay outside, where `$(...)` cannot drop them. */
function quoteBytes(bytes: Buffer): string {
  const text = bytes.toString('latin1')
  const body = text.replace(/\n+$/, '')
  const format = body.replace(/[^\w ./=]/g, (byte) => `\\${byte.charCodeAt(0).toString(8).padStart(3, '0')}`)
  return `"$(\\unset -f printf 2>/dev/null || \\: ; \\printf '${format}')"${quoteString(text.slice(body.length))}`
}

/** Returns one shell word that stands for exactly `text` in bash, zsh and sh. */
export function quote(text: Text): string {
  const bytes = Buffer.from(checkText('text', text))
  if (bytes.length === 0) return "''"
  return isUtf8(bytes) ? quoteString(bytes.toString()) : quoteBytes(bytes)
}
