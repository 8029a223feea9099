// Deltas and checkpoints are steps: loading one only defines a function, adds its name to `__SA_steps` and sets a few
// more variables, so a reader has all of its steps before it applies one, and can start over.
import type { Dialect } from '../dialects/index.js'
import { sh } from '../sh.js'

/**
 * Completes `__sa_text` and sets `__sa_facts`, with the definitions in `__sa_redefined` and the directory in
 * `__sa_moved`, unless they are empty. `oldpwd` is a parameter expansion.
 */
export function composeStep(oldpwd: string): string {
  return sh`
__sa_facts=
if [ -n "$__sa_redefined" ]; then
  __SA_quote "$__sa_redefined"
  __sa_facts=' __SA_defines=1' __sa_text="$__sa_text\\__SA_define $__sa_quoted
"
fi
if [ -n "$__sa_moved" ]; then
  __SA_quote "$__sa_moved"
  __sa_facts="$__sa_facts __SA_cwd=$__sa_quoted"
  __SA_quote "${oldpwd}"
  __sa_facts="$__sa_facts __SA_oldpwd=$__sa_quoted"
fi`
}

/** Prints that as step `__sa_at`. The number comes last, so a step that has set it was read whole, even if it was being emptied. */
function printStep(d: Dialect, beforeNames: string): string {
  return sh`
${d.builtin} printf %s "# shell-atomic step 1
__SA_step$__sa_at() {
\${__sa_text}:
}
__SA_steps=\$__SA_steps'__SA_step$__sa_at;'$__sa_facts${beforeNames}__SA_touched=\$__SA_touched'$__sa_gone$__sa_changed' __SA_at=$__sa_at
"`
}

export function printDelta(d: Dialect): string {
  return printStep(d, ' ')
}

/** Only a compaction has a use for the long list of names, so other readers stop short of it. */
export function printCheckpoint(d: Dialect): string {
  const stop = sh`[ -n \"\$__SA_compacting\" ] || { __SA_at=$__sa_at; return 0; }`
  return printStep(d, `\n${stop}\n`)
}
