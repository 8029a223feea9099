import fs from 'node:fs'
import { join } from 'node:path'
import { describe, expect } from 'vitest'
import { posix, root, testWith } from '../../support/needs.js'
import { scratch } from '../../support/scratch.js'
import {
  asUser,
  intercept,
  modeOf,
  NOBODY,
  names,
  oldFile,
  ownerOf,
  text,
  withUmask,
  writers,
} from '../support.js'

/** A file of user 1001 and group 2001, in a directory that anyone may write. */
function othersFile(mode) {
  const { dir, file } = oldFile()
  fs.chmodSync(dir, 0o777)
  fs.chownSync(file, 1001, 2001)
  fs.chmodSync(file, mode)
  return { dir, file }
}

describe.each(writers)('%s', (_, write) => {
  testWith(posix)('keeps any mode, whatever the umask', async () => {
    withUmask(0o077)
    for (const mode of [0o600, 0o444, 0o666, 0o755, 0o4755, 0o000]) {
      const { file } = oldFile('old', mode)
      await write(file, 'new')
      expect(modeOf(file)).toBe(mode)
    }
  })

  testWith(posix)('applies the umask to a new file, but not to a mode that is given', async () => {
    withUmask(0o027)
    const file = join(scratch(), 'file')
    await write(file, 'one')
    expect(modeOf(file)).toBe(0o640)
    await write(file, 'two', { mode: 0o666 })
    expect(modeOf(file)).toBe(0o666)
  })

  testWith(posix)('keeps a mode that was narrowed while the pieces came', async () => {
    const { file } = oldFile('old', 0o644)
    function* pieces() {
      yield 'a'
      fs.chmodSync(file, 0o600)
      yield 'b'
    }
    await write(file, pieces())
    expect([modeOf(file), text(file)]).toEqual([0o600, 'ab'])
  })

  testWith(root)("does not take a user's file, or its set-id bits", async () => {
    for (const lock of [false, true]) {
      const { file } = othersFile(0o6750)
      await write(file, 'new', { lock })
      expect([ownerOf(file), modeOf(file)]).toEqual([[1001, 2001], 0o6750])
    }
  })

  testWith(root)('never lets the temporary file be more readable than the target', async () => {
    withUmask(0)
    const { dir, file } = othersFile(0o640)
    const seen = new Set()
    const look = () => {
      const stage = join(dir, '.file.stage')
      const { uid, gid, mode } = fs.statSync(join(stage, names(stage).at(-1)))
      seen.add(`${uid}:${gid} ${(mode & 0o777).toString(8)}`)
    }
    for (const operation of ['write', 'fchown', 'fchmod', 'rename']) intercept(operation, look)
    await write(file, 'secret')
    expect([...seen]).toEqual(['0:0 600', '0:2001 600', '1001:2001 600', '1001:2001 640'])
  })

  testWith(root)('gives the owner that is asked for, and keeps the half that is -1', async () => {
    const { file } = othersFile(0o644)
    await write(file, 'one', { chown: { uid: 1002, gid: -1 } })
    expect(ownerOf(file)).toEqual([1002, 2001])
    await write(file, 'two', { chown: { uid: -1, gid: 2002 } })
    expect(ownerOf(file)).toEqual([1002, 2002])
  })

  testWith(root)('fails, and keeps the file, if it may not give the owner that is asked for', async () => {
    const { dir, file } = othersFile(0o666)
    const writing = asUser(NOBODY, () => write(file, 'new', { chown: { uid: 1002, gid: 2002 } }))
    await expect(writing).rejects.toMatchObject({ code: 'EPERM', path: file })
    expect([names(dir), text(file)]).toEqual([['file'], 'old'])
  })

  testWith(root)("lets a member of another user's group keep it, or choose it", async () => {
    for (const chown of [undefined, { uid: -1, gid: 2002 }]) {
      const { file } = othersFile(0o660)
      await asUser(NOBODY, () => write(file, 'new', { chown }), [2001, 2002])
      expect([ownerOf(file), modeOf(file)]).toEqual([[NOBODY, chown?.gid ?? 2001], 0o660])
    }
  })

  testWith(root)("does not pass the old owner's and group's rights to new ones", async () => {
    const { file } = othersFile(0o6764)
    await asUser(NOBODY, () => write(file, 'new'))
    expect([ownerOf(file), modeOf(file)]).toEqual([[NOBODY, NOBODY], 0o744])
  })

  testWith(root)('leaves the old file in a read-only directory', async () => {
    const { dir, file } = oldFile('old', 0o666)
    fs.chmodSync(dir, 0o555)
    for (const lock of [false, true]) {
      await expect(asUser(NOBODY, () => write(file, 'new', { lock }))).rejects.toMatchObject({
        code: 'EACCES',
      })
    }
    expect([names(dir), text(file)]).toEqual([['file'], 'old'])
  })

  testWith(root)("explains another user's file in a sticky directory", async () => {
    const { dir, file } = othersFile(0o666)
    fs.chmodSync(dir, 0o1777)
    await expect(asUser(NOBODY, () => write(file, 'new'))).rejects.toThrow(/^EPERM.*not sticky/)
    expect([names(dir), text(file)]).toEqual([['file'], 'old'])
  })

  testWith(root)('gives a new file the group of a set-group-id directory', async () => {
    const dir = scratch()
    fs.chownSync(dir, 0, 2001)
    fs.chmodSync(dir, 0o2777)
    await asUser(NOBODY, () => write(join(dir, 'file'), 'new'), [2001])
    expect(ownerOf(join(dir, 'file'))).toEqual([NOBODY, 2001])
  })

  testWith(root)('gives a new file our own group in any other directory', async () => {
    const dir = scratch()
    fs.chownSync(dir, 1001, 2001)
    await write(join(dir, 'file'), 'new')
    expect(ownerOf(join(dir, 'file'))).toEqual([0, 0])
  })
})
