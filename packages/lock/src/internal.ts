// What @x/atomic-file needs besides the public API. It is not public: siblings depend on an exact version.
export { addressesAt, addressesOf } from './acquire/address.js'
export { Handle, isLock } from './acquire/handle.js'
export { aLabel, type Settings, settingsFrom } from './acquire/options.js'
export { currentHold } from './acquire/reentry.js'
export { type Baton, Relay } from './acquire/relay.js'
export { take } from './acquire/take.js'
export { timeoutError } from './errors.js'
