import { codeOf } from '../errors.js'
import type { Platform } from './platform.js'

export const windows: Platform = {
  name: 'win32',
  // A deleted file keeps its name, and refuses all access, until it is closed.
  isPassing: (error) => ['EPERM', 'EACCES', 'EBUSY'].includes(codeOf(error) ?? ''),
  replacesOpenFiles: false,
  syncsDirectories: false,
  switchesLinks: false,
  resolvesDotsBySpelling: true,
  hasSignals: false,
  hasLockTable: false,
  // Windows reports no type, but the real path of a mapped drive is a UNC path.
  *isLocal(io, directory) {
    return !(yield* io.realpath(directory)).startsWith('\\\\')
  },
  identify: () => undefined,
}
