export { postgres } from './backends/postgres/backend.js'
export type { PostgresOptions, PostgresPool } from './backends/postgres/options.js'
