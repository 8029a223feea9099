/**
 * Shell text as it is written: backslashes are the shell's, and `\${` is the shell's `${`.
 *
 * In all shell text of this package, `__SA_name` is a function and `__sa_name` a variable. A command word that
 * the shell may parse while the user's aliases are live starts with a backslash. Code that may run in an
 * EXIT trap gives `return` a status, since a bare one means the command's there.
 *
 * Code that a command runs once is plain statements: bash copies a function when it is defined and at every call.
 */
export function sh(strings: TemplateStringsArray, ...values: (string | number)[]): string {
  const raw = strings.raw.map((part) => part.replaceAll('\\${', '${'))
  return String.raw({ raw }, ...values).trim()
}

/** Joins fragments, one after another. */
export function lines(...fragments: string[]): string {
  return fragments.filter((fragment) => fragment !== '').join('\n')
}

/** One `{ ...; }` group: a shell that reads it from standard input has all of it before any of it runs. */
export function group(...fragments: string[]): string {
  return `{\n${lines(...fragments)}\n}\n`
}

/** A group that leaves the calling shell as it was. */
export function subshell(...fragments: string[]): string {
  return group('(', ...fragments, ')')
}

/** Runs `body` for each `__sa_name` in a list. It holds identifiers only, and eval splits them whatever IFS is. */
export function eachName(list: string, body: string): string {
  return sh`
eval "set -- $${list}"
for __sa_name; do
  ${body}
done`
}
