// Three packages that write through write-file-atomic.
import { readFileSync, statSync } from 'node:fs'
import { resolve } from 'node:path'
import { writeProjectManifest } from '@pnpm/write-project-manifest'
import Configstore from 'configstore'
import { writeJsonFile, writeJsonFileSync } from 'write-json-file'

await writeJsonFile('out/a.json', { n: 1 })
writeJsonFileSync('out/b.json', { n: 2 })
new Configstore('app', {}, { configPath: resolve('out/c.json') }).set('n', 3)
await writeProjectManifest(resolve('out/d.json'), { n: 4 })

const numbers = [...'abcd'].map((name) => JSON.parse(readFileSync(`out/${name}.json`, 'utf8')).n)
console.log(numbers.join(''), (statSync('out/c.json').mode & 0o777).toString(8))
