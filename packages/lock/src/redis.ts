export { type RedisOptions, redis } from './backends/redis/backend.js'
export type { RedisClient } from './backends/redis/client.js'
