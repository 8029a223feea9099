import type { Dialect } from '../dialect.js'
import arm from '../terminal/arm.sh'
import traps from '../terminal/traps.sh'
import aliases from './aliases.sh'
import apply from './apply.sh'
import basics from './basics.sh'
import definitions from './definitions.sh'
import enter from './enter.sh'
import evaluate from './evaluate.sh'
import exported from './exports.sh'
import init from './init.sh'
import look from './look.sh'
import pause from './pause.sh'
import print from './print.sh'
import redefine from './redefine.sh'
import runtime from './runtime.sh'
import save from './save.sh'
import snapshot from './snapshot.sh'

export const sh = (): Dialect => ({
  name: 'sh',
  isRunning: `case \${ZSH_EVAL_CONTEXT+zsh}\${BASH_VERSINFO+bash:\${SHELLOPTS-}} in ('' | bash:*posix*) ;; (*) \\false ;; esac`,
  basics,
  look,
  exports: exported,
  print,
  pause: aliases + pause,
  snapshot,
  init,
  enter,
  prelude: '',
  runtime: arm + traps + runtime,
  arrive: '',
  apply,
  evaluate,
  traps: '',
  save,
  definitions: aliases + definitions,
  redefine,
})
