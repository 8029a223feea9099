// node fake-timers.cjs KIND before|after [SINON]: fakes time before or after the packages are loaded.
const { runInNewContext } = require('node:vm')
const exercise = require('./under-test.cjs')

const [kind, when, sinon] = process.argv.slice(2)

const FAKES = {
  'node:test'() {
    const { timers } = require('node:test').mock
    timers.enable()
    return () => timers.reset()
  },
  sinon() {
    const clock = require(sinon).install()
    return () => clock.uninstall()
  },
}

async function main() {
  let restore = when === 'before' && FAKES[kind]()
  const packages = {
    lock: require('@x/lock'),
    file: require('@x/atomic-file'),
    json: require('@x/atomic-json'),
  }
  restore ||= FAKES[kind]()
  await exercise(packages)
  restore()
  await exercise(packages, runInNewContext('globalThis'))
  console.log('done')
}
main()
