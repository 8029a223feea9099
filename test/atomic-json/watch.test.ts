import { EventEmitter, getEventListeners, on } from 'node:events'
import { mkdirSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { jsonFile, writeSync } from '@x/atomic-json'
import { expect, onTestFinished, test } from 'vitest'
import { z } from 'zod'
import { intercept } from '../fixtures/intercept.js'
import { failure, until } from '../support/actor.js'
import { posix, testWith } from '../support/needs.js'
import { fileWith, scratch } from '../support/scratch.js'

/** Gives a function that waits for the next document, or the next error's code. */
function watching(file, options?) {
  const reports = new EventEmitter()
  const queue = on(reports, 'report')
  const report = (what) => reports.emit('report', what)
  onTestFinished(file.watch(report, { ...options, onError: ({ code }) => report(code) }))
  return async () => (await queue.next()).value[0]
}

test('gives each new document, across replacement and deletion', async () => {
  const file = jsonFile(fileWith('0'), { initial: -1 })
  const next = watching(file)
  for (const n of [1, 2, 3]) {
    file.writeSync(n)
    expect(await next()).toBe(n)
  }
  await file.remove()
  expect(await next()).toBeUndefined()
  writeFileSync(file.path, '4')
  expect(await next()).toBe(4)
})

test('reports a bad file once, and goes on with the schema output', async () => {
  const file = jsonFile(fileWith('0'), { schema: z.number().transform(String) })
  const next = watching(file)
  for (const [content, expected] of [
    ['{', 'EJSONPARSE'],
    ['[]', 'EJSONSCHEMA'],
    ['5', '5'],
  ]) {
    writeFileSync(file.path, content)
    expect(await next()).toBe(expected)
  }
})

test('outlives a directory that is missing, or removed and made again', async () => {
  const file = jsonFile(join(scratch(), 'a', 'b', 'doc.json'))
  const next = watching(file)
  await file.write(1)
  expect(await next()).toBe(1)
  rmSync(dirname(file.path), { recursive: true })
  expect(await next()).toBeUndefined()
  await file.write(2)
  expect(await next()).toBe(2)
})

testWith(posix)('follows a link, also when it is pointed elsewhere', async () => {
  const dir = scratch()
  for (const version of ['one', 'two']) {
    mkdirSync(join(dir, version))
    writeSync(join(dir, version, 'doc.json'), version)
  }
  symlinkSync('one/doc.json', join(dir, 'link'))
  const next = watching(jsonFile(join(dir, 'link')))
  writeSync(join(dir, 'one', 'doc.json'), 'edited')
  expect(await next()).toBe('edited')
  symlinkSync('two/doc.json', join(dir, 'swap'))
  renameSync(join(dir, 'swap'), join(dir, 'link'))
  expect(await next()).toBe('two')
})

test('is silent once stopped, and reports a listener that fails', async () => {
  const file = jsonFile(fileWith('0'))
  const heard = []
  file.watch((doc) => heard.push(doc))()
  const failure = new Promise((onError) => {
    onTestFinished(file.watch(async () => Promise.reject(new Error('listener')), { onError }))
  })
  await file.write(1)
  expect(await failure).toEqual(new Error('listener'))
  expect(heard).toEqual([])
})

test('with `immediate` nothing falls between the first document and the watch; control: after a read', async () => {
  const file = jsonFile(fileWith('0'))
  const early = await file.read()
  file.writeSync(1)
  const [next, nextAfterRead] = [watching(file, { immediate: true }), watching(file)]
  expect(await next()).toBe(1)
  file.writeSync(2)
  expect([await next(), early, await nextAfterRead()]).toEqual([2, 0, 2])
})

test.each([
  [{}, undefined],
  [{ initial: { n: 0 } }, { n: 0 }],
  [{ defaults: { n: 1 } }, { n: 1 }],
])('with `immediate` and %j a missing file gives %j', async (options, expected) => {
  expect(await watching(jsonFile(fileWith(), options), { immediate: true })()).toEqual(expected)
})

test('a signal stops a watch, before or after its start, and keeps no listener of a stopped one', async () => {
  const file = jsonFile(fileWith('0'))
  const [heard, stop] = [[], new AbortController()]
  const start = (signal) => file.watch((doc) => heard.push(doc), { immediate: true, signal })
  start(stop.signal)()
  expect(getEventListeners(stop.signal, 'abort')).toEqual([])
  start(AbortSignal.abort())
  start(stop.signal)
  await until(() => heard.length > 0)
  stop.abort()
  const next = watching(file)
  await file.write(1)
  expect([await next(), heard]).toEqual([1, [0]])
})

test('waitFor gives the first document that passes, be it there already or yet to be created', async () => {
  const file = jsonFile(fileWith())
  const seen = []
  const ready = file.waitFor(async (doc) => seen.push(doc) && doc.ready)
  await file.write({ ready: false })
  await until(() => seen.length > 0)
  await file.write({ ready: true })
  expect([await ready, await file.waitFor((doc) => doc.ready)]).toEqual([{ ready: true }, { ready: true }])
})

test('waitFor ends with its signal, with a test that throws, and with a file that read refuses', async () => {
  const file = jsonFile(fileWith('0'))
  const stop = new AbortController()
  const never = () => void setImmediate(() => stop.abort('enough'))
  expect(await failure(file.waitFor(never, { signal: stop.signal }))).toBe('enough')
  expect(getEventListeners(stop.signal, 'abort')).toEqual([])
  expect(await failure(file.waitFor((doc) => doc.no.such))).toBeInstanceOf(TypeError)
  expect((await failure(jsonFile(file.path, { schema: z.string() }).waitFor(Boolean))).code).toBe(
    'EJSONSCHEMA',
  )
})

/** Runs `hook` in place of each opening of the file. */
function onOpen(path, hook) {
  onTestFinished(
    intercept((call, proceed) => (call.name === 'open' && call.path === path ? hook(proceed) : proceed())),
  )
}

test('reports the deletion of a file that came between two steps of a look', async () => {
  const path = join(scratch(), 'a', 'doc.json')
  const next = watching(jsonFile(path))
  let isDue = true
  onOpen(path, (proceed) => {
    if (!isDue) return proceed()
    isDue = false
    mkdirSync(dirname(path))
    writeFileSync(path, '1')
    const fd = proceed()
    rmSync(dirname(path), { recursive: true })
    return fd
  })
  expect([await next(), await next()]).toEqual([1, undefined])
})

test('delivers a change whose reading failed at first', async () => {
  const file = jsonFile(fileWith('0'))
  const next = watching(file)
  let failing = true
  file.writeSync(1)
  onOpen(file.path, (proceed) => {
    if (failing) throw Object.assign(new Error('too many open files'), { code: 'EMFILE' })
    return proceed()
  })
  expect(await next()).toBe('EMFILE')
  failing = false
  expect(await next()).toBe(1)
})

test('a file between its truncation and its write is not deleted, but one that stays blank is', async () => {
  const file = jsonFile(fileWith('0'))
  const next = watching(file)
  writeFileSync(file.path, '')
  let reads = 0
  onOpen(file.path, (proceed) => {
    if (++reads === 4) writeFileSync(file.path, '1')
    return proceed()
  })
  expect(await next()).toBe(1)
  writeFileSync(file.path, '\n')
  expect(await next()).toBeUndefined()
})
