import type { Dialect } from '../dialect.js'
import arm from '../terminal/arm.sh'
import standIn from '../terminal/traps.sh'
import apply from './apply.bash'
import basics from './basics.bash'
import definitions from './definitions.bash'
import enter from './enter.bash'
import evaluate from './evaluate.bash'
import exported from './exports.bash'
import init from './init.bash'
import locale from './locale.bash'
import look from './look.bash'
import pause from './pause.bash'
import print from './print.bash'
import redefine from './redefine.bash'
import runtime from './runtime.bash'
import save from './save.bash'
import snapshot from './snapshot.bash'
import traps from './traps.bash'

export const bash = (): Dialect => ({
  name: 'bash',
  isRunning: `[ -n "\${BASH_VERSINFO+x}" ]`,
  basics,
  look,
  exports: exported,
  print,
  pause,
  snapshot,
  init,
  enter,
  prelude: locale,
  runtime: arm + runtime,
  arrive: '',
  apply,
  evaluate,
  traps: standIn + traps,
  save,
  definitions,
  redefine,
})
