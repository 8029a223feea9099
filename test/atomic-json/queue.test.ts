import { AsyncLocalStorage } from 'node:async_hooks'
import { getEventListeners } from 'node:events'
import fs, { readdirSync, statSync, writeFileSync } from 'node:fs'
import { dirname } from 'node:path'
import { setImmediate } from 'node:timers/promises'
import { mutate, mutateSync, readSync, write } from '@x/atomic-json'
import { acquire } from '@x/lock'
import { afterEach, expect, test, vi } from 'vitest'
import { posix, testWith } from '../support/needs.js'
import { fileWith } from '../support/scratch.js'

const push = (item) => (list) => {
  list.push(item)
}
const outcomes = async (calls) =>
  (await Promise.allSettled(calls)).map(({ value, reason }) => value ?? reason?.code ?? reason?.message)

function gate() {
  let open = () => {}
  const opened = new Promise((resolve) => {
    open = resolve
  })
  return { open, opened }
}

/** A batch is cut by time. This keeps it whole however loaded the machine is. */
const stopClock = () => vi.spyOn(process, 'uptime').mockReturnValue(process.uptime())

afterEach(() => vi.restoreAllMocks())

test('calls apply in order, fail alone, and each get their own document', async () => {
  const path = fileWith('[]')
  const spoil = (list) => {
    list.push('spoilt')
    throw new Error('boom')
  }
  const results = await outcomes([
    mutate(path, push(1)),
    mutate(path, spoil),
    mutate(path, async (list) => push(2)(list)),
    mutate(path, push(Number.NaN)),
    mutate(path, (list) => list.push('slip')),
    mutate(path, async (list) => spoil(await setImmediate(list))),
    mutate(path.replace('doc.json', './doc.json'), push(3), { fsync: false }),
    mutate(path, push(4)),
  ])
  expect(results).toEqual([[1], 'boom', [1, 2], 'EJSONVALUE', 'EJSONRETURN', 'boom', [1, 2, 3], [1, 2, 3, 4]])
  expect(readSync(path)).toEqual([1, 2, 3, 4])
  expect(readdirSync(dirname(path))).toEqual(['doc.json'])
})

test('a write takes its place among mutations, and each call has its own initial', async () => {
  const path = fileWith()
  const calls = [
    mutate(path, push(0)),
    mutate(path, push(1), { initial: [] }),
    write(path, [7]),
    mutate(path, push(8)),
  ]
  expect(await outcomes(calls)).toEqual(['ENOENT', [1], undefined, [7, 8]])
})

testWith(posix)('a mode is not lost by sharing a commit', async () => {
  const path = fileWith('[]')
  await Promise.all([mutate(path, push(1)), mutate(path, push(2), { mode: 0o640 })])
  expect(statSync(path).mode & 0o777).toBe(0o640)
})

test('what is done is committed and answered before a slow callback is awaited', async () => {
  const path = fileWith('[]')
  const first = mutate(path, push(1))
  const second = mutate(path, async (list) => {
    await first
    list.push(readSync(path))
  })
  expect(await second).toEqual([1, [1]])
  expect(readSync(path)).toEqual([1, [1]])
})

testWith(posix)('a slow callback is not written over a change made between fences', async () => {
  stopClock()
  const path = fileWith('[]')
  const first = mutate(path, push(1))
  const { fsync } = fs
  vi.spyOn(fs, 'fsync').mockImplementation((fd, done) => {
    // The directory is synced after the first commit's rename, and before the next fence.
    if (fs.fstatSync(fd).isDirectory()) writeFileSync(path, '[1,"other"]')
    fsync(fd, done)
  })
  const second = mutate(path, async (list) => push(await first)(list))
  expect(await outcomes([first, second])).toEqual([[1], 'EFILECHANGED'])
  expect(readSync(path)).toEqual([1, 'other'])
})

test('a failed commit fails everything that was built on it, and nothing after', async () => {
  stopClock()
  const path = fileWith('[]')
  vi.spyOn(fs, 'fsync').mockImplementationOnce((_, done) =>
    done(Object.assign(new Error('full'), { code: 'ENOSPC' })),
  )
  const first = mutate(path, push(1))
  const slow = mutate(path, async (list) => push(await first.catch(() => 2))(list))
  expect(await outcomes([first, slow, mutate(path, push(3))])).toEqual(['ENOSPC', 'ENOSPC', [3]])
})

test("a copy of a callback's context has its signal, and nothing of ours", async () => {
  let copy: Record<string, unknown> = {}
  await mutate(fileWith('{}'), (_, context) => {
    copy = { ...context }
  })
  expect(Reflect.ownKeys(copy).sort()).toEqual(['exists', 'remove', 'signal'])
  expect(copy.signal).toBeInstanceOf(AbortSignal)
})

test('a callback sees its own async context', async () => {
  const path = fileWith('[]')
  const request = new AsyncLocalStorage()
  const note = (list) => push(request.getStore())(list)
  await Promise.all([1, 2, 3].map((id) => request.run(id, () => mutate(path, note))))
  expect(readSync(path)).toEqual([1, 2, 3])
})

test('a nested change to the same file fails instead of hanging', async () => {
  const path = fileWith('[]')
  await expect(mutate(path, () => mutateSync(path, push(1)))).rejects.toMatchObject({ code: 'EDEADLK' })
  expect(() => mutateSync(path, () => mutateSync(path, push(1)))).toThrow(
    expect.objectContaining({ code: 'EDEADLK' }),
  )
  await expect(mutate(path, () => mutate(path, push(1), { lock: { timeout: 30 } }))).rejects.toMatchObject({
    code: 'ELOCKTIMEOUT',
    path: `${path}.lock`,
    holders: [{ pid: process.pid }],
    message: expect.stringMatching(/after 30 ms. This very process/),
  })
  expect(readSync(path)).toEqual([])
})

test.each(['a holder', 'a callback'])(
  'behind %s, each call keeps its timeout, signal and onWait',
  async (cause) => {
    const path = fileWith('[]')
    const [end, told] = [gate(), gate()]
    const lock = cause === 'a holder' ? await acquire(path) : undefined
    const [controller, idle] = [new AbortController(), new AbortController()]
    const first = mutate(path, async (list) => push(await end.opened)(list))
    const hasty = mutate(path, push('hasty'), { lock: { timeout: 10 } })
    const aborted = mutate(path, push('aborted'), { lock: { signal: controller.signal } })
    const last = mutate(path, push('last'), {
      lock: { timeout: Infinity, onWait: told.open, signal: idle.signal },
    })

    await expect(hasty).rejects.toMatchObject({ code: 'ELOCKTIMEOUT' })
    controller.abort(new Error('enough'))
    await expect(aborted).rejects.toThrow('enough')
    expect(await told.opened).toMatchObject([{ pid: process.pid }])
    await lock?.release()
    end.open('first')
    expect(await outcomes([first, last])).toEqual([['first'], ['first', 'last']])
    expect(getEventListeners(idle.signal, 'abort')).toEqual([])
  },
)

test('the first call timing out does not take the others with it', async () => {
  const path = fileWith('[]')
  const lock = await acquire(path)
  const hasty = [5, 15].map((timeout) => mutate(path, push('hasty'), { lock: { timeout } }))
  const patient = mutate(path, push('patient'))
  expect(await outcomes(hasty)).toEqual(['ELOCKTIMEOUT', 'ELOCKTIMEOUT'])
  await expect(hasty[1]).rejects.toThrow('after 15 ms')
  await lock.release()
  expect(await patient).toEqual(['patient'])
})
