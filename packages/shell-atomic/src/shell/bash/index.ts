import arm from '../terminal/arm.sh'
import standIn from '../terminal/traps.sh'
import ownRuntime from './runtime.bash'
import ownTraps from './traps.bash'

export { default as apply } from './apply.bash'
export { default as basics } from './basics.bash'
export { default as definitions } from './definitions.bash'
export { default as enter } from './enter.bash'
export { default as evaluate } from './evaluate.bash'
export { default as exported } from './exports.bash'
export { default as init } from './init.bash'
export { default as prelude } from './locale.bash'
export { default as look } from './look.bash'
export { default as pause } from './pause.bash'
export { default as print } from './print.bash'
export { default as redefine } from './redefine.bash'
export { default as save } from './save.bash'
export { default as snapshot } from './snapshot.bash'
export const name = 'bash'
export const isRunning = `[ -n "\${BASH_VERSINFO+x}" ]`
export const runtime = arm + ownRuntime
export const traps = standIn + ownTraps
