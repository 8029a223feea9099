import { cpSync } from 'node:fs'
import { join } from 'node:path'
import { scratch } from '../../support/scratch.js'
import { repository } from './support.js'

/** An application that has @x/lock and nothing else. */
export function application() {
  const dir = scratch()
  for (const part of ['package.json', 'dist']) {
    cpSync(join(repository, 'packages/lock', part), join(dir, 'node_modules/@x/lock', part), {
      recursive: true,
    })
  }
  return dir
}
