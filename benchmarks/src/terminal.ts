/** Prints rows under their headings: the first `left` columns flush left, the rest flush right. */
export function printTable(headings: string[], rows: string[][], left = 1): void {
  const widths = headings.map((heading, i) =>
    Math.max(heading.length, ...rows.map((row) => row[i]?.length ?? 0)),
  )
  const line = (cells: string[]): string =>
    widths
      .map((width, i) => (i < left ? (cells[i] ?? '').padEnd(width) : (cells[i] ?? '').padStart(width)))
      .join('  ')
      .trimEnd()
  progress('')
  console.log([headings, widths.map((width) => '-'.repeat(width)), ...rows].map(line).join('\n'), '\n')
}

let lastLogged = 0

/** Rewrites one line on a terminal. Elsewhere, logs a line now and then. */
export function progress(text: string): void {
  if (process.stderr.isTTY) process.stderr.write(`\r\x1b[K${text.slice(0, process.stderr.columns - 1)}`)
  else if (text && Date.now() - lastLogged > 5000) {
    lastLogged = Date.now()
    console.error(text)
  }
}

/** Three significant digits, or a whole number; nothing for a figure that was not measured. */
export function figure(value: number | undefined): string {
  if (value === undefined || Number.isNaN(value)) return ''
  return value >= 100 || value === 0 ? Math.round(value).toLocaleString('en-US') : value.toPrecision(3)
}

/** Runs a command's main function. A failure is one line, and exit status 1. */
export function command(main: () => Promise<boolean>): void {
  main().then(
    (passed) => process.exit(passed ? 0 : 1),
    (error: Error) => {
      progress('')
      console.error(error.message)
      process.exit(1)
    },
  )
}

export function positive(flag: string, text: string): number {
  if (Number(text) > 0) return Number(text)
  throw new Error(`--${flag} must be a number above 0; got "${text}"`)
}
