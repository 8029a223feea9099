export { type LockfileOptions, lockfile } from './backends/lockfile/backend.js'
