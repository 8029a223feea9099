export type { RunOptions, RunResult } from './node/command.js'
export { TerminalError, type TerminalErrorCode } from './node/error.js'
export { type OpenOptions, openTerminal, type Terminal } from './node/terminal.js'
export { secretPatterns } from './secrets.js'
