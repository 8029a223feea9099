// Each package has its own copy of the layers below it, as do its `import` and `require` forms. Prints the file.
import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { createRequire } from 'node:module'

const NAMES = ['@x/lock', '@x/lock/lockfile', '@x/atomic-file', '@x/atomic-json', '@x/atomic-json/toml']
const imported = await Promise.all(NAMES.map((name) => import(name)))
const required = NAMES.map(createRequire(import.meta.url))
const path = 'count.toml'

async function exercise([locks, { lockfile }, , , { toml }], [, , file, json]) {
  const add = (lock) => json.mutate(path, (doc) => void doc.n++, { format: toml(), initial: { n: 0 }, lock })
  const addAsText = (lock) => file.transformFile(path, (text) => text.replace(/\d+/, (n) => +n + 1), { lock })

  const released = await locks.withLock(path, async (lock) => {
    await add(lock)
    await addAsText(lock)
    for (const call of [add, addAsText]) {
      await assert.rejects(call({ timeout: 0 }), (error) => {
        return error instanceof locks.LockError && error instanceof json.AtomicError
      })
    }
    return lock
  })
  await assert.rejects(add(released), { code: 'ELOCKLOST' })
  await locks.withLock(path, () => add(), { reentrant: true })

  const real = lockfile()
  const attempts = []
  const backend = {
    name: 'counting',
    supports: real.supports,
    attempt(request) {
      attempts.push(request.mode)
      return real.attempt(request)
    },
  }
  await add({ backend })
  await addAsText({ backend: real })
  assert.deepEqual(attempts, ['exclusive'])

  await assert.rejects(json.read(path, { format: toml(), maxBytes: 1 }), file.AtomicError)
  await file.writeFile('broken.toml', '=')
  await assert.rejects(json.read('broken.toml', { format: toml() }), json.JsonError)
}

await exercise(imported, imported)
await exercise(required, imported)
console.log(readFileSync(path, 'utf8'))
