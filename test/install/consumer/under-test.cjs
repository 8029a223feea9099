// What a user's test does with the packages. Every step needs a timer, or takes a value from the test's realm.
const assert = require('node:assert')
const { spawn } = require('node:child_process')
const { mkdtempSync, readFileSync, writeFileSync } = require('node:fs')
const { join } = require('node:path')
const { pathToFileURL } = require('node:url')

const HOLDER = `require('@x/lock').acquireSync(process.argv[1]); console.log('held'); process.stdin.resume()`

module.exports = async function exercise({ lock, file, json }, realm = globalThis) {
  const path = join(mkdtempSync(join(__dirname, 'test-')), 'a.json')
  const text = () => readFileSync(path, 'utf8')

  await file.writeFile(pathToFileURL(path), realm.Uint8Array.from(Buffer.from('{ "list": [] } // kept')))
  const add = (item) =>
    json.mutate(path, (doc) => realm.Promise.resolve().then(() => void doc.list.push(item)))
  await Promise.all([add(realm.JSON.parse('{"a":[1]}')), add(new realm.Date(0))])
  assert.strictEqual(text().replace(/\s/g, ''), '{"list":[{"a":[1]},"1970-01-01T00:00:00.000Z"]}//kept')
  await assert.rejects(add(new realm.Map()), { code: 'EJSONVALUE' })
  await json.mutate(path, (doc) => realm.Object.assign(new realm.Object(), { n: doc.list.length }))
  await file.transformFile(path, (bytes) => realm.Uint8Array.from(bytes), { encoding: null })
  assert.strictEqual((await json.read(path)).n, 2)

  const holder = spawn(process.execPath, ['-e', HOLDER, path], { cwd: __dirname })
  await new Promise((resolve) => holder.stdout.once('data', resolve))
  const error = await lock.acquire(path, { timeout: 60 }).catch((error) => error)
  assert.deepStrictEqual([error.code, error instanceof lock.LockError], ['ELOCKTIMEOUT', true])

  const controller = new AbortController()
  const onWait = () => controller.abort('enough')
  assert.strictEqual(
    await lock.acquire(path, { signal: controller.signal, onWait }).catch((why) => why),
    'enough',
  )
  await json.mutate(path, (doc) => void doc.n++, { lock: { onWait: () => holder.kill('SIGKILL') } })

  await new Promise((resolve) => {
    const stop = json.jsonFile(path).watch((doc) => doc?.n === 4 && resolve(stop()))
    writeFileSync(path, '{ "n": 4 }')
  })
}
