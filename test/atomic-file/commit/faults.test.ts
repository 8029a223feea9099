import fs from 'node:fs'
import { join } from 'node:path'
import { createWriteStream, writeFile } from '@x/atomic-file'
import { describe, expect, test } from 'vitest'
import { posix, testWith } from '../../support/needs.js'
import { scratch } from '../../support/scratch.js'
import { failure, intercept, names, oldFile, pretendWindows, text, writers } from '../support.js'

/** Lists each rename, and each sync by the first of `known` that names the same file at the end. */
function traceSyncs() {
  const events = []
  intercept('fsync', (fd) => void events.push(fs.fstatSync(fd).ino))
  intercept('rename', () => void events.push('rename'))
  return (...known) => events.map((event) => known.find((path) => fs.statSync(path).ino === event) ?? event)
}

describe.each(writers)('%s', (_, write) => {
  test.each([
    ['write', 'ENOSPC'],
    ['write', 'EDQUOT'],
    ['open', 'EDQUOT'],
    ['mkdir', 'EDQUOT'],
    ['fsync', 'EIO'],
    ['fsync', 'EDQUOT'],
    ['rename', 'EROFS'],
  ])('keeps the old file and leaves no litter when %s gives %s', async (operation, code) => {
    const { dir, file } = oldFile()
    for (const lock of [false, true]) {
      const stop = intercept(operation, () => {
        throw failure(code)
      })
      const error = await write(file, 'new', { lock }).catch((error) => error)
      stop()
      expect(error).toMatchObject({ code, path: file })
      expect(error.committed).toBeUndefined()
      expect([names(dir), text(file)]).toEqual([['file'], 'old'])
    }
  })

  test('goes on after a short write', async () => {
    const { file } = oldFile()
    intercept('write', (fd, bytes, offset, length, at) => [fd, bytes, offset, Math.min(length, 3), at])
    await write(file, 'a longer text')
    expect(text(file)).toBe('a longer text')
  })

  testWith(posix)('says committed when only the sync of the directory fails', async () => {
    const { dir, file } = oldFile()
    intercept('fsync', (fd) => {
      if (fs.fstatSync(fd).isDirectory()) throw failure('EIO')
    })
    await expect(write(file, 'new')).rejects.toMatchObject({ code: 'EIO', committed: true })
    expect([names(dir), text(file)]).toEqual([['file'], 'new'])
  })

  test('accepts a file system that cannot sync directories', async () => {
    const { file } = oldFile()
    intercept('fsync', (fd) => {
      if (fs.fstatSync(fd).isDirectory()) throw failure('EINVAL')
    })
    await write(file, 'new')
    expect(text(file)).toBe('new')
  })

  testWith(posix)("stages beside a symlink's real file, and syncs that directory", async () => {
    const { dir, file } = oldFile()
    const link = join(scratch(), 'link')
    fs.symlinkSync(file, link)
    const trace = traceSyncs()
    function* pieces() {
      yield names(dir).join()
    }
    await write(link, pieces())
    expect(text(file)).toBe('.file.stage,file')
    expect(trace(file, dir)).toEqual([file, 'rename', dir])
  })

  testWith(posix)('syncs the parents that it creates', async () => {
    const dir = scratch()
    const [a, b, file] = ['a', 'a/b', 'a/b/file'].map((name) => join(dir, name))
    const trace = traceSyncs()
    await write(file, 'new')
    expect(trace(dir, a, b, file)).toEqual([dir, a, file, 'rename', b])
  })

  test('syncs nothing with fsync: false', async () => {
    const trace = traceSyncs()
    await write(join(scratch(), 'a', 'file'), 'new', { fsync: false })
    expect(trace()).toEqual(['rename'])
  })

  test.each(['EPERM', 'EACCES', 'EBUSY'])('outwaits a passing %s on Windows', async (code) => {
    const { dir, file } = oldFile()
    pretendWindows()
    let tries = 0
    intercept('rename', () => {
      if (++tries <= 4) throw failure(code)
    })
    await write(file, 'new')
    expect([tries, names(dir), text(file)]).toEqual([5, ['file'], 'new'])
  })

  test('gives up on a lasting refusal on Windows', async () => {
    const { dir, file } = oldFile()
    pretendWindows()
    intercept('rename', () => {
      throw failure('EPERM')
    })
    await expect(write(file, 'new')).rejects.toThrow(/^EPERM.*open in another program/)
    expect([names(dir), text(file)]).toEqual([['file'], 'old'])
  })

  testWith(posix)('does not retry a refused rename elsewhere', async () => {
    const { file } = oldFile()
    let tries = 0
    intercept('rename', () => {
      tries++
      throw failure('EACCES')
    })
    await expect(write(file, 'new')).rejects.toMatchObject({ code: 'EACCES' })
    expect(tries).toBe(1)
  })

  testWith(posix)('says that it cannot tell when a write in place fails half way', async () => {
    const { dir, file } = oldFile()
    intercept('rename', () => {
      throw failure('EBUSY')
    })
    intercept('ftruncate', () => {
      throw failure('EIO')
    })
    await expect(write(file, 'n', { inPlace: true })).rejects.toMatchObject({ committed: 'unknown' })
    expect(names(dir)).toEqual(['file'])
  })
})

test('a stream that is destroyed between two tries on Windows publishes nothing', async () => {
  const { dir, file } = oldFile()
  pretendWindows()
  const stream = createWriteStream(file)
  const stop = intercept('rename', () => {
    stop()
    stream.destroy()
    throw failure('EBUSY')
  })
  await new Promise((resolve) => stream.end('new').on('close', resolve))
  expect([names(dir), text(file)]).toEqual([['file'], 'old'])
})

test('leaves alone what is not its own in the staging directory, or in its place', async () => {
  const { dir, file } = oldFile()
  const stage = join(dir, '.file.stage')
  fs.writeFileSync(stage, 'mine')
  await expect(writeFile(file, 'new')).rejects.toMatchObject({ code: 'ENOTDIR', path: stage })
  expect(text(stage)).toBe('mine')

  fs.rmSync(stage)
  fs.mkdirSync(stage)
  fs.writeFileSync(join(stage, 'write.txt'), 'mine')
  await writeFile(file, 'new', { lock: true })
  expect([names(stage), text(file)]).toEqual([['write.txt'], 'new'])
})
