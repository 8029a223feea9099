import { getEventListeners } from 'node:events'
import fs from 'node:fs'
import { join } from 'node:path'
import { appendFile, transformFile, writeFile } from '@x/atomic-file'
import { jsonFile, mutate, readSync, transaction, write } from '@x/atomic-json'
import { acquire, withLock } from '@x/lock'
import { afterEach, describe, expect, test, vi } from 'vitest'
import { actor } from '../../support/actor.js'
import { posix, procfs, testWith } from '../../support/needs.js'
import { scratch } from '../../support/scratch.js'
import { gate, modeOf, names, oldFile, text } from '../support.js'

afterEach(() => vi.restoreAllMocks())

const push = (item) => (list) => void list.push(item)

test('calls inside a reentrant hold pass those that wait for it', async () => {
  const { file } = oldFile('[]')
  const held = gate()
  const outside = held.opened.then(() => mutate(file, push('outside')))
  const inside = async () => {
    held.open()
    await writeFile(file, '[]')
    await Promise.all([1, 2].map((n) => mutate(file, push(n))))
  }
  await withLock(file, inside, { reentrant: true })
  await outside
  expect(readSync(file)).toEqual([1, 2, 'outside'])
})

test('calls of every kind apply in call order, whatever they wait for', async () => {
  const [{ file }, other] = [oldFile('[]'), oldFile('[]').file]
  const kinds = [
    (n) => mutate(file, push(n)),
    (n) => transaction([other, file], ([, list]) => push(n)(list)),
    (n) => transformFile(file, (text) => JSON.stringify([...JSON.parse(text), n])),
    (n) => mutate(file, async (list) => push(await fs.promises.stat(file).then(() => n))(list)),
    (n) => transaction([file], ([list]) => push(n)(list)),
    (n) => writeFile(file, JSON.stringify([...Array(n + 1).keys()]), { lock: n % 4 === 1 }),
  ]
  const all = [...Array(23).keys()]
  await Promise.all(all.map((n) => kinds[n % kinds.length](n)))
  expect(readSync(file)).toEqual(all)
})

test('a locked write takes its place among JSON writes', async () => {
  const { file } = oldFile('0')
  await Promise.all([write(file, 1), writeFile(file, '2', { lock: true }), write(file, 3)])
  expect(readSync(file)).toBe(3)
})

describe('300 calls at once', () => {
  const increment = (docs) => docs.forEach((doc) => void doc.n++)
  const calls = {
    writeFile: [2, (a, _, n) => writeFile(a, `{"n":${n}}`)],
    'writeFile with lock': [2, (a, _, n) => writeFile(a, `{"n":${n}}`, { lock: true })],
    transformFile: [2, (a) => transformFile(a, (text) => `{"n":${JSON.parse(text).n + 1}}`)],
    mutate: [2, (a) => mutate(a, (doc) => increment([doc]), { lock: true })],
    'transaction on one file': [2, (a) => transaction([a], increment)],
    'transaction on two files': [9, (a, b, n) => transaction(n % 2 ? [a, b] : [b, a], increment)],
    appendFile: [2, (a) => appendFile(a, ' ')],
  }

  for (const [name, [syncs, call]] of Object.entries(calls)) {
    testWith(posix)(`of ${name} share ${syncs} syncs`, async () => {
      const { dir, file } = oldFile(`{"n":${name === 'appendFile' ? 300 : 0}}`)
      fs.writeFileSync(join(dir, 'b'), '{"n":0}')
      // A batch is cut by time. This keeps it whole however loaded the machine is.
      vi.spyOn(process, 'uptime').mockReturnValue(process.uptime())
      const fsync = vi.spyOn(fs, 'fsync')
      await Promise.all(Array.from({ length: 300 }, (_, n) => call(file, join(dir, 'b'), n + 1)))
      expect([readSync(file), fsync.mock.calls.length]).toEqual([{ n: 300 }, syncs])
    })
  }
})

testWith(posix)(
  'fsync "file" leaves out the sync of the directory, and a transaction that only reads makes one',
  async () => {
    const { dir, file } = oldFile('{}')
    const fsync = vi.spyOn(fs, 'fsync')
    await mutate(file, () => ({ n: 1 }), { fsync: 'file' })
    expect(fsync).toHaveBeenCalledTimes(1)
    await transaction([file, join(dir, 'b')], () => {}, { initial: {} })
    expect(fsync).toHaveBeenCalledTimes(2)
  },
)

testWith(posix)('a file that is deleted and made again in one burst is a new, private one', async () => {
  const { file } = oldFile('[]', 0o644)
  const list = jsonFile(file, { initial: [] })
  await Promise.all([
    list.mutate(push(1)),
    list.remove(),
    transformFile(file, () => {}),
    list.mutate(push(2)),
  ])
  expect([readSync(file), modeOf(file)]).toEqual([[2], 0o600])
})

test('a transaction that waits does not hold up, for ever, a call that it is waiting for', async () => {
  const dir = scratch()
  const [first, second] = ['a', 'b'].map((name) => jsonFile(join(dir, name), { initial: [] }))
  let both
  await withLock(first.path, async () => {
    both = transaction([first, second], (lists) => lists.forEach(push('both')))
    await second.mutate(push('holder'))
  })
  await both
  expect(await second.read()).toEqual(['holder', 'both'])
})

test('a callback can wait for a plain write to its own file, which it then does not overwrite', async () => {
  const { file } = oldFile()
  const changing = transformFile(file, () => writeFile(file, 'inner').then(() => 'outer'))
  await expect(changing).rejects.toMatchObject({ code: 'EFILECHANGED' })
  expect(text(file)).toBe('inner')
})

describe('signal', () => {
  const reason = new Error('enough')
  const calls = {
    writeFile: (file, signal) => writeFile(file, '1', { signal, lock: true }),
    transformFile: (file, signal) => transformFile(file, () => '1', { signal }),
    appendFile: (file, signal) => appendFile(file, '1', { signal }),
    mutate: (file, signal) => mutate(file, () => 1, { signal }),
    transaction: (file, signal) =>
      transaction([file, `${file}2`], (docs) => docs.fill(1), { signal, initial: 0 }),
  }

  test.each(Object.keys(calls))('stops %s before it begins, and while it waits', async (name) => {
    const { dir, file } = oldFile('0')
    await expect(calls[name](file, AbortSignal.abort(reason))).rejects.toBe(reason)
    const lock = await acquire(file)
    const controller = new AbortController()
    const waiting = [0, 1].map(() => calls[name](file, controller.signal).catch((error) => error))
    await writeFile(file, '0')
    controller.abort(reason)
    expect(await Promise.all(waiting)).toEqual([reason, reason])
    await lock.release()
    expect([names(dir), text(file), getEventListeners(controller.signal, 'abort')]).toEqual([
      ['file'],
      '0',
      [],
    ])
  })

  test('reaches a running callback, whose change alone is dropped', async () => {
    const { file } = oldFile('[]')
    const [controller, running] = [new AbortController(), gate()]
    const slow = (list, { signal }) => {
      list.push('aborted')
      running.open()
      return new Promise((resolve) => signal.addEventListener('abort', () => resolve()))
    }
    const calls = [
      mutate(file, push(1)),
      mutate(file, slow, { signal: controller.signal }),
      mutate(file, push(2)),
    ]
    await running.opened
    controller.abort(reason)
    expect((await Promise.allSettled(calls)).map(({ reason }) => reason)).toEqual([
      undefined,
      reason,
      undefined,
    ])
    expect(readSync(file)).toEqual([1, 2])
  })

  test('ends the wait for a piece that never comes', async () => {
    const { dir, file } = oldFile()
    const controller = new AbortController()
    async function* pieces() {
      controller.abort(reason)
      yield await new Promise(() => {})
    }
    await expect(writeFile(file, pieces(), { signal: controller.signal })).rejects.toBe(reason)
    expect([names(dir), text(file)]).toEqual([['file'], 'old'])
  })
})

describe.each([64, 1024])('with %i descriptors', (limit) => {
  const withFew = () => actor({ prefix: ['sh', '-c', `ulimit -n ${limit} && exec "$0" "$@"`] })

  testWith(posix)('calls on 900 files at once wait for them', async () => {
    const failures = await (await withFew()).run(async (x, dir) => {
      const pause = x.require('node:timers/promises').setImmediate
      const calls = [
        (path) => x.json.mutate(path, () => {}, { initial: {} }),
        (path) => x.json.mutate(path, () => pause(), { initial: {} }),
        (path) => x.file.writeFile(path, '{}'),
        (path) => x.file.appendFile(path, '{}'),
      ]
      const all = await Promise.allSettled(Array.from({ length: 900 }, (_, n) => calls[n % 4](`${dir}/${n}`)))
      return all.flatMap(({ reason }) => reason?.message ?? [])
    }, scratch())
    expect(failures).toEqual([])
  })
})

testWith(posix)(
  'transactions, backups and callbacks that await other files all fit in 256 descriptors',
  async () => {
    const few = await actor({ prefix: ['sh', '-c', 'ulimit -n 256 && exec "$0" "$@"'] })
    const failures = await few.run(async (x, dir) => {
      const options = { initial: {}, fsync: false }
      const calls = [
        (path) =>
          x.json.transaction(
            [...'abcdefgh'].map((end) => path + end),
            (docs) => docs.fill({ n: 1 }),
            options,
          ),
        (path) =>
          x.json.mutate(path, () => x.json.mutate(`${path}-inner`, () => ({ n: 1 }), options), {
            ...options,
            backup: true,
          }),
      ]
      const all = await Promise.allSettled(Array.from({ length: 200 }, (_, n) => calls[n % 2](`${dir}/${n}`)))
      return all.flatMap(({ reason }) => reason?.message ?? [])
    }, scratch())
    expect(failures).toEqual([])
  },
)

testWith(procfs)('calls on many files leave descriptors to their callbacks', async () => {
  const few = await actor({ prefix: ['sh', '-c', 'ulimit -n 128 && exec "$0" "$@"'] })
  const failures = await few.run(async (x, dir) => {
    const readTwo = async () =>
      void (await Promise.all([1, 2].map(() => x.fs.promises.readFile('package.json'))))
    const calls = Array.from({ length: 100 }, (_, n) => x.file.transformFile(`${dir}/${n}`, readTwo))
    return (await Promise.allSettled(calls)).flatMap(({ reason }) => reason?.message ?? [])
  }, scratch())
  expect(failures).toEqual([])
})

test('a transaction that finds no descriptor after its callback waits for one, and does not call back again', async () => {
  const files = [oldFile('[]').file, oldFile('[]').file, oldFile('[]').file]
  const calls = await (await actor()).run(async (x, [a, b, other]) => {
    let [calls, isRefused, finish] = [0, false, undefined]
    const hasLetGo = new Promise((resolve) => {
      finish = resolve
    })
    x.intercept(({ name, path }, proceed) => {
      // The other call is at work until the transaction has given up its lock.
      if (isRefused && name === 'unlink' && path === `${a}.lock`) finish()
      if (isRefused || name !== 'open' || !/[\\/]part\./.test(path)) return proceed()
      isRefused = true
      throw Object.assign(new Error('EMFILE'), { code: 'EMFILE' })
    })
    await Promise.all([
      x.json.mutate(other, () => hasLetGo),
      x.json.transaction([a, b], (lists) => lists.map((list) => list.push(++calls))),
    ])
    return calls
  }, files)
  expect([calls, ...files.slice(0, 2).map((file) => JSON.parse(text(file)))]).toEqual([2, [1], [2]])
})

test('callbacks on many files that all wait for each other are all let in', async () => {
  const [dir, all] = [scratch(), gate()]
  let count = 0
  const meet = () => {
    if (++count === 100) all.open()
    return all.opened
  }
  await Promise.all(
    Array.from({ length: 100 }, (_, n) => transformFile(join(dir, `${n}`), meet, { fsync: false })),
  )
  expect(count).toBe(100)
})

test('calls under fake timers end, and so do later ones', async () => {
  const { file } = oldFile('[]')
  const list = await (await actor({ flags: ['--no-warnings'] })).run(async (x, file) => {
    const { timers } = x.require('node:test').mock
    const burst = () =>
      Promise.all(Array.from({ length: 200 }, () => x.json.mutate(file, async (list) => void list.push(0))))
    timers.enable()
    await x.json.read(file)
    await burst()
    timers.reset()
    await burst()
    return x.json.read(file)
  }, file)
  expect(list).toHaveLength(400)
})
