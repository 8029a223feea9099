// Two databases load one file. One logs out, and the other then saves a setting.
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { Low } from 'lowdb'
import { JSONFile } from 'lowdb/node'
import { SharedJSONFile } from './adapter.js'

const directory = mkdtempSync(join(tmpdir(), 'lowdb-'))
const path = join(directory, 'db.json')

for (const Adapter of [JSONFile, SharedJSONFile]) {
  writeFileSync(path, '{"token":"secret"}')
  const [one, other] = [new Low(new Adapter(path, {}), {}), new Low(new Adapter(path, {}), {})]
  await Promise.all([one.read(), other.read()])
  await one.update((data) => delete data.token)
  await other.update((data) => Object.assign(data, { theme: 'dark' }))
  console.log(`${Adapter.name}: ${Object.keys(JSON.parse(readFileSync(path, 'utf8')))}`)
}
rmSync(directory, { recursive: true })
