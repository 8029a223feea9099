// Three packages that lock through proper-lockfile.
import { existsSync, readFileSync } from 'node:fs'
import { MemoryStorage } from '@crawlee/memory-storage'
import { lockInit } from '@salesforce/core'
import { FSLock } from 'ipfs-repo/locks/fs'

const repo = await FSLock.lock('.')
const isOurs = existsSync('repo.lock.owner')
const second = await FSLock.lock('.').catch((error) => error.code)
await repo.close()

const storage = new MemoryStorage({ localDataDirectory: 'out', persistStorage: true })
const { id } = await storage.datasets().getOrCreate('items')
await storage.dataset(id).pushItems({ n: 1 })
await storage.teardown()
const item = JSON.parse(readFileSync('out/datasets/items/000000001.json', 'utf8'))

await (await lockInit('out/sf')).writeAndUnlock('2')
console.log(isOurs, second, await FSLock.locked('.'), item.n, readFileSync('out/sf', 'utf8'))
