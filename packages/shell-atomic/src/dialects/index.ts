import { invalid } from '../options.js'
import { bash } from './bash.js'
import type { Dialect } from './dialect.js'
import { posix } from './posix.js'
import { zsh } from './zsh.js'

export type { Dialect }

export function dialectOf(shell: unknown): Dialect {
  const dialect = [bash, zsh, posix].find(({ name }) => name === shell)
  if (!dialect) throw invalid('shell', '"bash", "zsh" or "sh"', shell)
  return dialect
}
