import arm from '../terminal/arm.sh'
import standIn from '../terminal/traps.sh'
import aliases from './aliases.sh'
import ownDefinitions from './definitions.sh'
import ownPause from './pause.sh'
import ownRuntime from './runtime.sh'

export { default as apply } from './apply.sh'
export { default as basics } from './basics.sh'
export { default as enter } from './enter.sh'
export { default as evaluate } from './evaluate.sh'
export { default as exported } from './exports.sh'
export { default as init } from './init.sh'
export { default as look } from './look.sh'
export { default as print } from './print.sh'
export { default as redefine } from './redefine.sh'
export { default as save } from './save.sh'
export { default as snapshot } from './snapshot.sh'
export const name = 'sh'
export const isRunning = `case \${ZSH_EVAL_CONTEXT+zsh}\${BASH_VERSINFO+bash:\${SHELLOPTS-}} in ('' | bash:*posix*) ;; (*) \\false ;; esac`
export const definitions = aliases + ownDefinitions
export const pause = aliases + ownPause
export const runtime = arm + standIn + ownRuntime
