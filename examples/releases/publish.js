// node publish.js RELEASES VERSION
import { cp, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { publishDirectory } from '@x/atomic-file'

const [releases, version] = process.argv.slice(2)
if (!version) throw new Error('Usage: node publish.js RELEASES VERSION')

const { path } = await publishDirectory(releases, async (dir) => {
  // Nobody sees this directory until it is whole, so plain writes will do.
  await cp(new URL('app', import.meta.url), dir, { recursive: true, verbatimSymlinks: true })
  await writeFile(join(dir, 'package.json'), JSON.stringify({ type: 'module', version }))
})
console.log(path)
