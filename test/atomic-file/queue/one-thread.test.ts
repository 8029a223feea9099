// How the calls of one thread meet: a sync call and a commit under way, a lent lock, and a batch that fails.
import fs from 'node:fs'
import { join } from 'node:path'
import { appendFileSync, transformFile, transformFileSync, writeFile } from '@x/atomic-file'
import { mutate, mutateSync, readSync, transaction } from '@x/atomic-json'
import { acquire, acquireSync, withLock, withLockSync } from '@x/lock'
import { afterEach, describe, expect, test, vi } from 'vitest'
import { actor, until } from '../../support/actor.js'
import { posix, testWith } from '../../support/needs.js'
import { scratch } from '../../support/scratch.js'
import { failure, gate, intercept, names, oldFile, text } from '../support.js'

afterEach(() => vi.restoreAllMocks())

const push = (item) => (list) => void list.push(item)

describe('a sync call that meets a commit of its own thread', () => {
  /** Runs `meanwhile` during the Nth flush after the callback that goes to the thread pool, and says whether there was one. */
  async function during(nth, begin, meanwhile) {
    const { fsync } = fs
    let [count, hasRun, met] = [0, false, undefined]
    vi.spyOn(fs, 'fsync').mockImplementation((fd, done) => {
      if (!hasRun || ++count !== nth) return fsync(fd, done)
      met = new Promise(setImmediate).then(meanwhile).finally(() => fsync(fd, done))
      met.catch(() => {})
    })
    await begin((list) => {
      hasRun = true
      list.push('async')
    })
    await met
    vi.restoreAllMocks()
    return met !== undefined
  }

  const commits = {
    mutate: (file, edit) => mutate(file, edit),
    'a batch': (file, edit) => Promise.all([mutate(file, () => {}), mutate(file, edit)]),
    'a transaction': (file, edit) => transaction([file, oldFile('[]').file], (lists) => lists.forEach(edit)),
  }
  const meetings = {
    mutateSync: (file) => mutateSync(file, push('sync')),
    withLockSync: (file) =>
      withLockSync(file, () => fs.writeFileSync(file, JSON.stringify([...readSync(file), 'sync']))),
    appendFileSync: (file) => [appendFileSync(file, ' '), mutateSync(file, push('sync'))],
  }

  for (const [name, commit] of Object.entries(commits)) {
    for (const [how, meet] of Object.entries(meetings)) {
      testWith(posix)(`${how} finishes ${name} at each of its flushes, and goes on`, async () => {
        for (let nth = 1; ; nth++) {
          const { dir, file } = oldFile('[]')
          if (
            !(await during(
              nth,
              (edit) => commit(file, edit),
              () => meet(file),
            ))
          )
            return expect(nth).toBeGreaterThan(2)
          expect(readSync(file), `flush ${nth}`).toEqual(['async', 'sync'])
          // The commit that was overtaken clears up once it has its turn.
          await until(() => names(dir).length === 1)
        }
      })
    }
  }

  testWith(posix)('finishes a long batch by one commit', async () => {
    const { file } = oldFile('[]')
    const flushes = vi.spyOn(fs, 'fsyncSync')
    const { uptime } = process
    const begin = (edit) => Promise.all([...[1, 2, 3].map((n) => mutate(file, push(n))), mutate(file, edit)])
    await during(1, begin, () => {
      // Long enough that an async batch would give the event loop a turn.
      let skew = 0
      vi.spyOn(process, 'uptime').mockImplementation(() => uptime() + 0.005 * ++skew)
      withLockSync(file, () => {})
      expect(flushes).toHaveBeenCalledTimes(2)
    })
    expect(readSync(file)).toEqual([1, 2, 3, 'async'])
  })

  testWith(posix)('does so under a lent lock too', async () => {
    const { file } = oldFile('[]')
    await using lock = await acquire(file)
    await during(
      1,
      (edit) => mutate(file, edit, { lock }),
      () => mutateSync(file, push('sync'), { lock }),
    )
    expect(readSync(file)).toEqual(['async', 'sync'])
  })

  testWith(posix)('saves on exit', async () => {
    const [{ dir, file }, program] = [oldFile('[]'), await actor()]
    program.run((x, file) => {
      process.on('exit', () => x.json.mutateSync(file, (list) => void list.push('on exit')))
      x.fs.fsync = () => setImmediate(() => process.exit(0))
      return x.json.mutate(file, (list) => void list.push('async'))
    }, file)
    expect([await program.exited, readSync(file), names(dir)]).toEqual([
      [0, null],
      ['async', 'on exit'],
      ['file'],
    ])
  })

  testWith(posix)('lands a change that was put off to the next commit, too', async () => {
    const [{ file }, flushing] = [oldFile('[]'), gate()]
    const slow = async (list) => push(await flushing.opened)(list)
    await during(
      2,
      (edit) => Promise.all([mutate(file, edit), mutate(file, slow)]),
      async () => {
        flushing.open('slow')
        await new Promise(setImmediate)
        mutateSync(file, push('sync'))
      },
    )
    expect(readSync(file).sort()).toEqual(['async', 'slow', 'sync'])
  })

  testWith(posix)('leaves the calls behind it to wait for the lock that it takes', async () => {
    const { file } = oldFile('[]')
    const waiting = gate()
    const lock = { onWait: waiting.open }
    const first = (list) => {
      setImmediate(() => waiting.opened.then(acquireSync(file).release))
      // Long enough that the batch gives the event loop a turn before its next call.
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20)
      list.push(1)
    }
    await Promise.all([mutate(file, first, { lock }), mutate(file, push(2), { lock })])
    expect(readSync(file)).toEqual([1, 2])
  })

  testWith(posix)('does not deny a change that had landed, if it fails', async () => {
    const { file } = oldFile('[]')
    fs.writeFileSync(`${file}.last-good`, '[]')
    const failOnce = () => {
      vi.spyOn(fs, 'fsyncSync').mockImplementationOnce(() => {
        throw failure('EIO')
      })
      mutateSync(file, () => {})
    }
    const met = during(2, (edit) => mutate(file, edit), failOnce)
    await expect(met).rejects.toMatchObject({ code: 'EIO', committed: true })
    expect(readSync(file)).toEqual(['async'])
  })

  testWith(posix)('leaves the backup as the file is', async () => {
    for (const nth of [1, 2, 3]) {
      const { dir, file } = oldFile('[]')
      fs.writeFileSync(`${file}.last-good`, '[]')
      await during(
        nth,
        (edit) => mutate(file, edit),
        () => mutateSync(file, (list) => void list.pop()),
      )
      await until(() => names(dir).length === 2)
      expect([text(file), text(`${file}.last-good`)], `flush ${nth}`).toEqual(['[]', '[]'])
    }
  })

  test('is a deadlock only while a callback runs', async () => {
    const [{ file }, running, end] = [oldFile(), gate(), gate()]
    const slow = transformFile(file, () => [running.open(), end.opened][1])
    await running.opened
    expect(() => transformFileSync(file, () => 'sync')).toThrow(expect.objectContaining({ code: 'EDEADLK' }))
    end.open('slow')
    await slow
    expect(text(file)).toBe('slow')
  })
})

describe('a lent lock', () => {
  test('stays held until the write that it was lent to has landed', async () => {
    const [{ file }, running, end] = [oldFile(), gate(), gate()]
    let writing
    await withLock(file, (lock) => {
      writing = transformFile(file, () => [running.open(), end.opened][1], { lock })
      return running.opened
    })
    const seen = withLock(file, () => text(file), { onWait: () => end.open('new') })
    expect([await seen, await writing]).toEqual(['new', { changed: true }])
  })

  test('that has been released is refused', async () => {
    const { file } = oldFile()
    const lock = await acquire(file)
    await lock.release()
    await expect(writeFile(file, 'new', { lock })).rejects.toMatchObject({ code: 'ELOCKLOST' })
    expect(text(file)).toBe('old')
  })
})

describe('a call that shares a commit ends as it would have alone', () => {
  const refuseLarge = () =>
    intercept('write', (_, bytes) => {
      if (bytes.length > 1000) throw failure('ENOSPC')
    })
  const ends = async (calls) => (await Promise.allSettled(calls)).map(({ reason }) => reason?.code ?? 'ok')
  const large = 'x'.repeat(2000)

  test('before one that the disk has no room for', async () => {
    const { file } = oldFile('[]')
    refuseLarge()
    expect(await ends([mutate(file, push(1)), mutate(file, push(large))])).toEqual(['ok', 'ENOSPC'])
    expect(await ends([writeFile(file, '[2]'), writeFile(file, large)])).toEqual(['ok', 'ENOSPC'])
    expect(readSync(file)).toEqual([2])
  })

  test('behind one that is aborted while it is flushed', async () => {
    const [{ file }, abort, flushing] = [oldFile('[]'), new AbortController(), gate()]
    intercept('fsync', () => flushing.open(abort.abort()))
    const first = mutate(file, push(1), { signal: abort.signal }).catch(() => {})
    await mutate(file, (list) => flushing.opened.then(() => push(2)(list)))
    await first
    expect(readSync(file).at(-1)).toBe(2)
  })

  test('with callbacks on a hundred files that wait for each other', async () => {
    const [dir, all] = [scratch(), gate()]
    let count = 0
    const meet = (old) => {
      if (++count === 100) all.open()
      return all.opened.then(() => `${old}b`)
    }
    const files = Array.from({ length: 100 }, (_, n) => join(dir, `${n}`))
    const options = { fsync: false }
    await Promise.all(
      files.flatMap((file) => [transformFile(file, () => 'a', options), transformFile(file, meet, options)]),
    )
    expect(files.map(text)).toEqual(files.map(() => 'ab'))
  })

  test('and its own error does not rest on a change that never lands', async () => {
    const { file } = oldFile('[]')
    refuseLarge()
    const refuseIfTaken = (list) => {
      if (list.length > 0) throw failure('ETAKEN')
    }
    expect(await ends([mutate(file, push(large)), mutate(file, refuseIfTaken)])).toEqual(['ENOSPC', 'ENOSPC'])
  })
})

describe('a call that writes nothing', () => {
  test('leaves none of the directories that it made', async () => {
    const dir = scratch()
    const calls = [
      transformFile(join(dir, 'a/b/one'), () => {}),
      transformFile(join(dir, 'a/b/two'), (_, context) => context.remove()),
      mutate(join(dir, 'a/c/missing'), () => {}),
      writeFile(join(dir, 'd/bad'), ['a', 1]),
    ]
    await Promise.allSettled(calls)
    expect(names(dir)).toEqual([])
  })

  test('takes no directory from under those that do', async () => {
    const [dir, other] = [scratch(), await actor()]
    const look = async (x, dir) => {
      for (let n = 0; n < 40; n++) await x.file.transformFile(`${dir}/${n}/deep/nothing`, () => {})
    }
    const looking = other.run(look, dir)
    for (let n = 0; n < 40; n++) await transformFile(`${dir}/${n}/deep/file`, () => 'new')
    await looking
    expect(names(dir).map((name) => names(join(dir, name, 'deep')))).toEqual(Array(40).fill(['file']))
  })
})
