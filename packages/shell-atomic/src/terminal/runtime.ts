// What every command loads. Parsing is a large part of what a command costs, so the rest is in files of its own,
// which `__SA_include NAME` loads when they are needed.
import { tools } from '../basics.js'
import { listDefinitions } from '../definitions.js'
import { group, lines, sh } from '../sh.js'
import { begin } from './begin.js'
import { ending } from './ending.js'
import { include, runtimeName, type Settings, stateName } from './layout.js'
import { commit } from './save.js'

/**
 * Only defines functions. `init` adds a line that sets `__sa_shell`, and `__sa_temp` to the temp directory's name.
 * zsh has this file compiled, and is quicker without a second one.
 */
export function runtimeFile(settings: Settings): string {
  const { d } = settings
  const body = d.name === 'zsh' ? lines('shift', begin(settings)) : '__SA_include begin "$@"'
  return lines(
    include,
    d.variables.look,
    commit(settings),
    ending(d),
    `__SA_begin() {\n__sa_state=$1\n${body}\n}`,
  )
}

/**
 * One group, so that all of it is parsed before the user's aliases exist, and none of it runs if it is cut short.
 * Its own name and the state directory come before the call's options.
 */
export function beginFile(settings: Settings): string {
  return group('shift 2', begin(settings))
}

/** For a terminal in which definitions carry on. */
export function definitionsFile({ d }: Settings): string {
  return lines(listDefinitions(d), `__SA_define() {\n${d.definitions.define}\n}`)
}

/** For a command that mentions our prefix, and so could make one of our variables readonly: all get another prefix. */
export function renameFile({ d }: Settings): string {
  return sh`
${tools(d)}
__SA_renamed() { [ -s "$1" ] && __SA_run sed "s/__sa_/&$$_/g" "$1" 2>/dev/null || ${d.builtin} echo false; }
eval "$(__SA_renamed "$__SA_dir/${stateName}/${runtimeName(d.name)}")"
eval '__SA_include() { eval "$(__SA_renamed "$__sa_'$$'_state/$1")"; }'`
}
