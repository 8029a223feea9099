// The main job, as a user writes it: four processes add to one file. Prints the count.
import { fork } from 'node:child_process'
import { once } from 'node:events'
import { writeFile } from '@x/atomic-file'
import { mutate, read } from '@x/atomic-json'
import { withLock } from '@x/lock'
import { quote } from '@x/shell-atomic'

async function main() {
  if (process.send) {
    for (let i = 0; i < 25; i++) await mutate('count.json', (doc) => void doc.n++)
    return process.disconnect()
  }
  await withLock('count.json', (lock) => writeFile('count.json', '{ "n": 0 } // kept\n', { lock }))
  await Promise.all([1, 2, 3, 4].map(() => once(fork(process.argv[1]), 'exit')))
  console.log((await read('count.json')).n, typeof quote('a b'))
}
main()
