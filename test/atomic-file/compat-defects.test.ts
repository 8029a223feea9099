import { execFileSync } from 'node:child_process'
import fs from 'node:fs'
import { join } from 'node:path'
import ours from '@x/atomic-file/compat'
import { describe, expect } from 'vitest'
import theirs from 'write-file-atomic'
import { posix, program, root, testWith } from '../support/needs.js'
import { asUser, intercept, modeOf, NOBODY, oldFile, ownerOf, text, withUmask } from './support.js'

// Each is listed in docs/migration.md. A probe runs on both, and gives what it found.
describe("write-file-atomic's defects are not copied", () => {
  const codeOf = (promise) => promise.catch((error) => error.code ?? error.name)
  const differ = (name, probe, inTheirs, inOurs, ...needs) =>
    testWith(posix, ...needs)(name, async () => {
      withUmask(0o022)
      expect(await probe(theirs, oldFile('old', 0o600))).toEqual(inTheirs)
      expect(await probe(ours, oldFile('old', 0o600))).toEqual(inOurs)
    })

  differ(
    'a short write',
    async (write, { file }) => {
      const stop = intercept('write', (fd, bytes, offset, _, at) => [fd, bytes, offset, 1, at])
      await write(file, Buffer.from('new')).finally(stop)
      return text(file)
    },
    'n',
    'new',
  )
  differ(
    'the sync of the directory',
    async (write, { file }) => {
      const synced = []
      const stop = intercept(
        'fsync',
        (fd) => void synced.push(fs.fstatSync(fd).isFile() ? 'file' : 'directory'),
      )
      await write(file, 'new').finally(stop)
      return synced
    },
    ['file'],
    ['file', 'directory'],
  )
  differ(
    'options that are used twice',
    async (write, { dir, file }) => {
      const options = {}
      await write(file, 'new', options)
      await write(join(dir, 'other'), 'new', options)
      return modeOf(join(dir, 'other'))
    },
    0o600,
    0o644,
  )
  differ(
    'an array of wide elements',
    (write, { file }) => write(file, new Uint16Array(4)).then(() => fs.statSync(file).size),
    4,
    8,
  )
  differ(
    'a long name',
    (write, { dir }) => codeOf(write(join(dir, 'n'.repeat(255)), '')),
    'ENAMETOOLONG',
    undefined,
  )
  differ(
    'a dangling symlink, and a loop',
    async (write, { dir }) => {
      const found = []
      for (const [name, to] of [
        ['dangling', 'missing'],
        ['loop', 'loop'],
      ]) {
        fs.symlinkSync(to, join(dir, name))
        found.push(
          await codeOf(write(join(dir, name), 'new')),
          fs.lstatSync(join(dir, name)).isSymbolicLink(),
        )
      }
      return found
    },
    [undefined, false, undefined, false],
    [undefined, true, 'ELOOP', true],
  )
  differ(
    'a FIFO',
    async (write, { dir }) => {
      execFileSync('mkfifo', [join(dir, 'pipe')])
      return [await codeOf(write(join(dir, 'pipe'), 'new')), fs.statSync(join(dir, 'pipe')).isFIFO()]
    },
    [undefined, false],
    ['EINVAL', true],
    program('mkfifo', 'coreutils'),
  )
  differ(
    'a callback that throws',
    async (write, { file }) => {
      let calls = 0
      const callback = () => {
        calls++
        throw new Error('mine')
      }
      await codeOf(write(file, 'new', callback))
      return calls
    },
    2,
    1,
  )
  differ('null for options', (write, { file }) => codeOf(write(file, 'new', null)), 'TypeError', undefined)
  differ(
    'mode: false',
    async (write, { file }) => {
      write.sync(file, 'new', { mode: false })
      return [modeOf(file), await codeOf(write(file, 'new', { mode: false }))]
    },
    [0o600, 'ERR_INVALID_ARG_TYPE'],
    [0o644, undefined],
  )
  differ(
    'mode: 0, in the sync form',
    (write, { file }) => write.sync(file, '', { mode: 0 }) ?? modeOf(file),
    0o600,
    0,
  )
  differ(
    'chown: false, in the sync form',
    (write, { file }) => {
      fs.chownSync(file, 1001, 2001)
      write.sync(file, 'new', { chown: false })
      return ownerOf(file)
    },
    [1001, 2001],
    [0, 0],
    root,
  )
  differ(
    "another user's file, written by a member of its group",
    async (write, { dir, file }) => {
      fs.chmodSync(dir, 0o777)
      fs.chownSync(file, 1001, 2001)
      fs.chmodSync(file, 0o660)
      await asUser(NOBODY, () => write(file, 'new'), [2001])
      return ownerOf(file)
    },
    [NOBODY, NOBODY],
    [NOBODY, 2001],
    root,
  )
})
