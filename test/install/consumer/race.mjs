// Four processes add to one file. Prints the file.
import { fork } from 'node:child_process'
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { writeFile } from '@x/atomic-file'
import { mutate } from '@x/atomic-json'
import { withLock } from '@x/lock'

if (process.send) {
  for (let i = 0; i < 25; i++) await mutate('count.json', (doc) => void doc.n++)
  process.disconnect()
} else {
  await withLock('count.json', (lock) => writeFile('count.json', '{ "n": 0 } // kept\n', { lock }))
  await Promise.all([1, 2, 3, 4].map(() => once(fork(process.argv[1]), 'exit')))
  console.log(readFileSync('count.json', 'utf8'))
}
