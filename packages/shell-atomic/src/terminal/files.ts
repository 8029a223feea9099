// The code that a terminal keeps in its directory.
import { quote } from '../quote.js'
import { code, group, requireShell } from '../script.js'
import type { Dialect } from '../shell/dialect.js'
import * as sh from '../shell/shared.js'

/** Goes up with every released change to `codeFiles`, so that `init` brings it to the terminals that exist. */
export const codeVersion = 3

const loadBase = '. "$__sa_state/base" || __SA_builtin exit'

/** By file name. A file that loads the user's aliases is a group, so that all of it is parsed before they exist. */
export function codeFiles(d: Dialect): Record<string, string> {
  const reading = [d.basics, sh.report, sh.read, d.look, d.runtime]
  const writing = [sh.tools, d.exported, sh.variables, sh.step, d.save]
  const running = code(...reading, sh.end, sh.begin, d.arrive, loadBase, d.apply, sh.ready)
  return {
    runtime: `${code(d.prelude)}\n${group(running)}`,
    options: code(sh.options),
    save: code(...writing, sh.save),
    exclude: code(sh.exclude),
    host: code(sh.host),
    unattended: code(sh.tools, sh.unattended),
    merge: code(sh.merge),
    rivals: code(sh.rivals),
    'move-up': code(sh.moveUp),
    definitions: code(sh.definitions, d.definitions),
    redefine: code(d.print, sh.functions, sh.redefine, d.redefine),
    compact: group(code(...reading, ...writing, sh.replay, d.apply, sh.compact)),
    ...(d.traps && { traps: code(d.traps) }),
  }
}

/** Runs `__SA_command` in the terminal at `__SA_dir`. `dropOptions` leaves the command its own positional parameters. */
export function callCode(d: Dialect, dropOptions: string): string {
  const explain = `__sa_dialect=${d.name} __SA_explain=${quote(code(sh.own, '\\__SA_require_terminal'))}`
  return [code(d.enter), explain, code(sh.call, dropOptions, d.evaluate)].join('\n')
}

/** DIR/run, but for its `#!` line. */
export function runFile(d: Dialect): string {
  const lines = [requireShell(d), code(sh.run), group(callCode(d, '\\shift "$__SA_skip"'))]
  return ['# shell-atomic run 1', ...lines].join('\n')
}
