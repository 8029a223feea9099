import { invalid, type Shell } from '../options.js'
import * as bash from './bash/index.js'
import * as sh from './sh/index.js'
import * as zsh from './zsh/index.js'

/**
 * All that differs between shells, as shell text. The code in common/ and terminal/ is the same for all, and calls the
 * functions that are named here.
 *
 * `__SA_name` is a function, or a variable that scripts and steps share with the code; `__sa_name` is the code's own
 * variable. A command word that may be parsed while the user's aliases are live starts with a backslash.
 */
export interface Dialect {
  name: Shell
  /** A condition: the running shell speaks this dialect. */
  isRunning: string
  /** `__SA_builtin` and `__SA_replace` run a builtin and a program. `__SA_plainly` runs a command under default options. */
  basics: string
  /** `__SA_look` sets `__sa_now` to a string that differs whenever the exports do. */
  look: string
  /** `__SA_quote`, `__SA_compare`, `__SA_add_unset` and `__SA_add_export`. */
  exported: string
  /** `__SA_parses`, `__SA_compile`, and the printing of functions and aliases. */
  print: string

  /** First in a capture or an init: sets `__sa_options`, then turns options and aliases off. */
  pause: string
  /** `__SA_print_definitions` and `__SA_print_safe_options`. */
  snapshot: string
  /** `__SA_default_shell`, `__SA_default_options`, `__SA_forget_function` and `__sa_limits`. */
  init: string

  /** First in a call: turns options and aliases off. */
  enter: string
  /** First in the runtime, and run before the rest is parsed. */
  prelude?: string
  /** `__SA_load`, `__SA_arm`, `__SA_end` and `__SA_look_again`. */
  runtime: string
  /** Run once the shell is in the command's directory. */
  arrive?: string
  /** Runs `__SA_steps`, then `__sa_defined`. */
  apply: string
  /** Runs `__SA_command` at the top level of the shell, then ends the shell with its status. */
  evaluate: string
  /** The stand-in for `trap`, if it is loaded only when it is needed. */
  traps?: string
  /** `__SA_postpone`, `__SA_link`, `__SA_files` and `__SA_lighten`. */
  save: string
  /** `__SA_survey NAME` makes a listing, `__SA_is_same` compares two, `__SA_read_options` sets `__sa_options` and `__sa_dash`; and `__SA_has_hooks` and `__SA_is_harmless`. */
  definitions: string
  /** `__SA_print_changes` and `__SA_print_option`. */
  redefine: string
}

export function dialectOf(shell: unknown): Dialect {
  const dialect = [bash, zsh, sh].find(({ name }) => name === shell)
  if (!dialect) throw invalid('shell', '"bash", "zsh" or "sh"', shell)
  return dialect
}
