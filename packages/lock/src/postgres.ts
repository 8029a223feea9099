export { type PostgresOptions, postgres } from './backends/postgres/backend.js'
export type { PostgresPool } from './backends/postgres/source.js'
