export { lockfile } from './internal.js'
export type { LockfileOptions } from './lockfile/backend.js'
