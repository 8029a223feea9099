export { TerminalError, type TerminalErrorCode } from './node/error.js'
export type { Launch, OpenOptions, RunningCommand, RunOptions, RunResult } from './node/options.js'
export { openTerminal, type Terminal } from './node/terminal.js'
export { secretPatterns } from './secrets.js'
