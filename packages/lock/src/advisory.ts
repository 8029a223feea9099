export { type AdvisoryOptions, advisory } from './backends/advisory/backend.js'
