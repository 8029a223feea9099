// Spells a value so that the dotenv package, Node's --env-file, Compose and sh all read it back. They have no
// escape in common, so there are values that no spelling holds.

const BARE = /^[\w@%+=:,./-]*$/
/** Node drops a carriage return, an environment cannot hold a NUL, and UTF-8 has no half pairs. */
const UNWRITABLE = /[\r\0\p{Cs}]/u
/** What Compose and sh expand, outside single quotes. */
const REFERENCE = /\$(?:\{[^{}]*\}|\w+)/g

/** The text for `value`, quoted as the text that it `replaces` was if it can be, or `undefined`. */
export function spell(value: string, replaces: string): string | undefined {
  if (UNWRITABLE.test(value)) return undefined
  const former = /^['"]?/.exec(replaces)?.[0] as string
  // A value that has only references which were there before is an edit of the old one, and they still expand.
  const references = new Set(former === "'" ? [] : replaces.match(REFERENCE))
  const rest = value.replace(REFERENCE, (reference) => (references.has(reference) ? '' : reference))
  const fits: Record<string, boolean> = {
    '': BARE.test(rest),
    '"': !/["$`\\]/.test(rest),
    // To dotenv and Compose, a backslash before the closing quote makes the string run on.
    "'": !/'|\\$/.test(value),
  }
  const choices = rest === value ? [former, '', "'", '"'] : [former, '"', "'"]
  const quote = choices.find((choice) => fits[choice])
  return quote === undefined ? undefined : quote + value + quote
}
