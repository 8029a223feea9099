export { type AtomicWriteOptions, atomicWriteScript } from './atomic-write.js'
export type { Shell, Text } from './options.js'
export { type ParsedOutput, parseOutput } from './output.js'
export { quote } from './quote.js'
export { secretPatterns } from './secrets.js'
export { type CaptureOptions, captureScript, type RestoreOptions, restoreScript } from './snapshot.js'
export {
  type TerminalOptions,
  type TerminalScripts,
  terminalScripts,
  type WrapOptions,
} from './terminal/index.js'
