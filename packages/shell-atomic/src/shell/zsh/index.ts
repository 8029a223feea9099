import type { Dialect } from '../dialect.js'
import apply from './apply.zsh'
import arrive from './arrive.zsh'
import basics from './basics.zsh'
import definitions from './definitions.zsh'
import enter from './enter.zsh'
import evaluate from './evaluate.zsh'
import exported from './exports.zsh'
import init from './init.zsh'
import look from './look.zsh'
import pause from './pause.zsh'
import print from './print.zsh'
import redefine from './redefine.zsh'
import runtime from './runtime.zsh'
import save from './save.zsh'
import snapshot from './snapshot.zsh'

export const zsh = (): Dialect => ({
  name: 'zsh',
  isRunning: `[ -n "\${ZSH_EVAL_CONTEXT+x}" ]`,
  basics,
  look,
  exports: exported,
  print,
  pause,
  snapshot,
  init,
  enter,
  prelude: '',
  runtime,
  arrive,
  apply,
  evaluate,
  traps: '',
  save,
  definitions,
  redefine,
})
