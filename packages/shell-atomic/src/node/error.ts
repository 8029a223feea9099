import { branded } from '../text.js'

export type TerminalErrorCode =
  /** The shell, or the directory to start in, is not there. */
  | 'ENOENT'
  /** A start-up file ended the shell. */
  | 'ESHELLEXIT'
  /** A start-up file replaced the shell with another program. */
  | 'ESHELLEXEC'
  /** The start-up files did not finish in time. */
  | 'ETIMEDOUT'
  /** The directory cannot hold this terminal. */
  | 'ETERMINAL'
  /** `run` was called after `close`. */
  | 'ECLOSED'

export class TerminalError extends Error {
  override readonly name = 'TerminalError'
  readonly code: TerminalErrorCode

  constructor(code: TerminalErrorCode, message: string) {
    super(message)
    this.code = code
    branded(this)
  }
}
