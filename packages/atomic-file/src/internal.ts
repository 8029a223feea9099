// What @x/atomic-json builds on. It is not public: that package depends on an exact version of this one.
export { FileError, type FileErrorCode } from './commit/errors.js'
export { backupPathOf } from './commit/target.js'
export { readVersion } from './commit/version.js'
export { appendRecord } from './log/append.js'
export { aFileLock, COMMIT_RULES, type CommitOptions, type CommitSettings, type FileLock } from './options.js'
export type { Edit, EditContext } from './queue/edit.js'
export type { FileRequest } from './queue/job.js'
export { editFile, editFiles, removeFile, writeContent } from './queue/requests.js'
