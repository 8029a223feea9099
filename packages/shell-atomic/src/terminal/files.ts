// The code that a terminal keeps in its directory.
import { quote } from '../quote.js'
import { code, group, requireShell } from '../script.js'
import functions from '../shell/common/functions.sh'
import report from '../shell/common/report.sh'
import tools from '../shell/common/tools.sh'
import variables from '../shell/common/variables.sh'
import type { Dialect } from '../shell/dialect.js'
import begin from '../shell/terminal/begin.sh'
import call from '../shell/terminal/call.sh'
import compact from '../shell/terminal/compact.sh'
import definitions from '../shell/terminal/definitions.sh'
import end from '../shell/terminal/end.sh'
import exclude from '../shell/terminal/exclude.sh'
import merge from '../shell/terminal/merge.sh'
import moveUp from '../shell/terminal/move-up.sh'
import options from '../shell/terminal/options.sh'
import own from '../shell/terminal/own.sh'
import read from '../shell/terminal/read.sh'
import ready from '../shell/terminal/ready.sh'
import redefine from '../shell/terminal/redefine.sh'
import replay from '../shell/terminal/replay.sh'
import run from '../shell/terminal/run.sh'
import save from '../shell/terminal/save.sh'
import step from '../shell/terminal/step.sh'

/** Goes up with every released change to `codeFiles`, so that `init` brings it to the terminals that exist. */
export const codeVersion = 2

const loadBase = '. "$__sa_state/base" || __SA_builtin exit'

/** By file name. A file that loads the user's aliases is a group, so that all of it is parsed before they exist. */
export function codeFiles(d: Dialect): Record<string, string> {
  const writing = [tools, d.exports, variables, step, d.save]
  const runtime = [d.basics, report, read, d.look, d.runtime, end, begin, d.arrive, loadBase, d.apply, ready]
  return {
    runtime: `${code(d.prelude)}\n${group(code(...runtime))}`,
    options: code(options),
    save: code(...writing, save),
    exclude: code(exclude),
    merge: code(merge),
    'move-up': code(moveUp),
    definitions: code(definitions, d.definitions),
    redefine: code(d.print, functions, redefine, d.redefine),
    compact: group(code(d.basics, report, read, d.look, d.runtime, ...writing, replay, d.apply, compact)),
    ...(d.traps && { traps: code(d.traps) }),
  }
}

/** Runs `__SA_command` in the terminal at `__SA_dir`. `dropOptions` leaves the command its own positional parameters. */
export function callCode(d: Dialect, dropOptions: string): string {
  const explain = `__sa_dialect=${d.name} __SA_explain=${quote(code(own, '\\__SA_require_terminal'))}`
  return [code(d.enter), explain, code(call, dropOptions, d.evaluate)].join('\n')
}

/** DIR/run, but for its `#!` line. */
export function runFile(d: Dialect): string {
  const lines = [requireShell(d), code(run), group(callCode(d, '\\shift "$__SA_skip"'))]
  return ['# shell-atomic run 1', ...lines].join('\n')
}
