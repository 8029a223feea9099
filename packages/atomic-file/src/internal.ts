// The one bundle that holds @x/atomic-file's commit protocols and their state. The package's other entry
// points and @x/atomic-json build on it. It is not public: anything here may change.
//
// A transaction, for a sync or an async caller (see Session):
//
//   runAsync(transact([path], { lock, newMode: 0o600 }, false, function* (session) {
//     const [bytes] = yield* session.read()
//     const next = yield* session.await(callback(bytes))
//     yield* session.finish([next])
//   }))
export * from './commit/directory.js'
export type { Change } from './commit/fence.js'
export * from './commit/outcome.js'
export * from './commit/replace.js'
export { readVersion } from './commit/target.js'
export * from './content.js'
export * from './options.js'
export * from './session.js'
export * from './transact.js'
export * from './transform-file.js'
export * from './write-file.js'
