import { checkMarker, invalid } from './options.js'

/** What a wrapped command printed. Without a marker in it, the command was killed or never began. */
export type ParsedOutput =
  { output: string; cwd: string; exitCode: number } | { output: string; cwd: undefined; exitCode: undefined }

/** Splits the standard output of a script wrapped with `marker` into the command's own output and how it ended. */
export function parseOutput(text: string, marker: string): ParsedOutput {
  if (typeof text !== 'string') throw invalid('text', 'a string', text)
  const literal = checkMarker(marker).replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')
  // A pseudo-terminal adds the \r. An EXIT trap that changes the status causes a second report, which wins.
  const report = new RegExp(
    `${literal}:(\\d{1,3}):((?:(?!${literal}:\\d{1,3}:/).)*?):${literal}\\r?\\n`,
    'gs',
  )
  const [, status, cwd] = [...text.matchAll(report)].at(-1) ?? []
  if (cwd === undefined) return { output: text, cwd: undefined, exitCode: undefined }
  return { output: text.replace(report, ''), cwd, exitCode: Number(status) }
}
