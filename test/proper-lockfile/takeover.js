// A racer that stops between judging a lock stale and removing it, or else once it has been refused.
import fs from 'node:fs'
import { createRequire } from 'node:module'

export default async function ({ data: { name, file }, checkpoint }) {
  const { lock } = createRequire(import.meta.url)(name)
  const rmdir = (path, done) => checkpoint('judged').then(() => fs.rmdir(path, done))
  return lock(file, { fs: { ...fs, rmdir }, onCompromised() {} }).then(Boolean, async () => {
    await checkpoint('judged')
    return false
  })
}
