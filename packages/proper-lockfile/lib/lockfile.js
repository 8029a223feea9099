// proper-lockfile's callback layer, at the path where some programs and test suites reach for it.
const { callbackify } = require('node:util')
const promised = require('../dist/index.cjs')

exports.lock = callbackify(async (file, options) => {
  const release = await promised.lock(file, options)
  return (done = () => {}) => callbackify(release)(done)
})
exports.unlock = callbackify(promised.unlock)
exports.check = callbackify(promised.check)
exports.getLocks = promised.getLocks
