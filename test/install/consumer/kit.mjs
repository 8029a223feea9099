// The test kit starts processes from files of its own package.
import { mutate, read } from '@x/atomic-json'
import { race } from '@x/lock/testing'

export default () => mutate('kit.json', (doc) => void doc.n++, { initial: { n: 0 } })

// A worker has no arguments.
if (process.argv[2] === 'race') {
  race({ module: import.meta.url, trials: 10 }).then(async () => console.log((await read('kit.json')).n))
}
