import type { Dialect } from '../dialects/index.js'

/**
 * For code that every command runs: bash is quicker at `[[ ... ]]` than at `[ ... ]`. The two agree as long as every
 * operand is quoted, none is compared as a number, and `nocasematch` is off or does not matter. `code` is ours alone.
 */
export function quicken(d: Dialect, code: string): string {
  return d.name === 'bash' ? code.replace(/(?<!\S)\[ (.+?) \](?!\])/g, '[[ $1 ]]') : code
}
