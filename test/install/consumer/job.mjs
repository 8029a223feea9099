// The main job in one process, for bundles and other runtimes. Prints the file.
import { readFileSync } from 'node:fs'
import { transformFile, writeFile } from '@x/atomic-file'
import writeFileAtomic from '@x/atomic-file/compat'
import { mutate, mutateSync, transaction } from '@x/atomic-json'
import { acquire, LockError, withLock } from '@x/lock'
import { quote } from '@x/shell-atomic'

const options = { fsync: !process.argv.includes('no-fsync') }

async function main() {
  await writeFileAtomic('other.json', '{ "n": 1 }', options)
  await withLock('job.json', (lock) => writeFile('job.json', '{ "n": 0 } // old\n', { ...options, lock }))
  await Promise.all([1, 2, 3].map(() => mutate('job.json', (doc) => void doc.n++, options)))
  mutateSync('job.json', (doc) => void doc.n++, options)
  await transaction(
    ['job.json', 'other.json'],
    ([job, other]) => {
      job.n += other.n
      other.n = 0
    },
    options,
  )
  const error = await withLock('job.json', () => acquire('job.json', { timeout: 20 }).catch((error) => error))
  const comment = quote(`${error instanceof LockError} ${error.code}`)
  await transformFile('job.json', (text) => text.replace('old', comment), options)
  console.log(readFileSync('job.json', 'utf8'))
}
main()
