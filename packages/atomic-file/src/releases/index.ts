export type { Pin, PinOptions, PinSync } from './pin.js'
export { pinDirectory, pinDirectorySync } from './pin.js'
export type { PublishOptions, PublishResult } from './publish.js'
export { publishDirectory } from './publish.js'
