// Deletes and refills dist/, which would break a server that is running from it.
import { mkdirSync, rmSync, writeFileSync } from 'node:fs'

rmSync('dist', { recursive: true, force: true })
mkdirSync('dist')
writeFileSync('dist/worker.js', `export const builtAt = ${Date.now()}\n`)
console.log('built')
