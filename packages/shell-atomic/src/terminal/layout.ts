import type { Dialect } from '../dialects/index.js'
import { sh } from '../sh.js'

/** What `init` fixes for the life of a terminal. */
export interface Settings {
  d: Dialect
  exclude: string[]
  definitions: boolean
}

/** The one directory in DIR that holds a terminal. It appears whole, by a rename. */
export const stateName = '.shell-atomic'

/** Starts the names of the directories in which a terminal is built or taken apart. */
export const scaffoldPrefix = '.shell-atomic-work.'

/** The file that every command loads. Its name states the format's version and the shell. */
export function runtimeName(shell: string): string {
  return `runtime-1.${shell}`
}

/** Defines `__SA_include NAME`, which loads a file of code from the terminal. It fails if the file is missing or empty. */
export const include = sh`__SA_include() { [ -s "$__sa_state/$1" ] && . "$__sa_state/$1"; }`

/** Every delta whose number is a multiple of this is followed by a checkpoint. */
export const checkpointEvery = 16

/** Refuses if `dir`, a parameter expansion, or the state in it is something that someone else could have filled. */
export function requireOwn(dir: string): string {
  return sh`
for __sa_file in "${dir}" "${dir}/${stateName}"; do
  [ ! -L "$__sa_file" ] || \__SA_fail "$__sa_file is a symlink; name the real directory"
  [ -e "$__sa_file" ] || \break
  [ -d "$__sa_file" ] || \__SA_fail "$__sa_file is not a directory; choose another path"
  [ -O "$__sa_file" ] || \__SA_fail "$__sa_file belongs to another user; choose a directory of your own"
done`
}

/** Refuses unless `dir` holds a terminal of ours, for this shell and in this format. */
export function requireTerminal(d: Dialect, dir: string): string {
  return sh`
${requireOwn(dir)}
[ -f "${dir}/${stateName}/${runtimeName(d.name)}" ] || {
  [ -d "${dir}/${stateName}" ] || \__SA_fail "there is no terminal in ${dir}; run its init script"
  \__SA_fail "the terminal in ${dir} is not for ${d.name}, or is of another version; dispose of it or choose another directory"
}`
}
