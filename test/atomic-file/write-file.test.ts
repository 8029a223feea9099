import { execFileSync } from 'node:child_process'
import fs from 'node:fs'
import { join } from 'node:path'
import { Readable } from 'node:stream'
import { pathToFileURL } from 'node:url'
import { writeFile, writeFileSync } from '@x/atomic-file'
import { describe, expect, test } from 'vitest'
import { posix, program, root, testWith } from '../support/needs.js'
import { scratch } from '../support/scratch.js'
import { names, oldFile, text, writers } from './support.js'

describe.each(writers)('%s', (_, write) => {
  const bytes = Uint8Array.from({ length: 32 }, (_, index) => index + 1)

  test.each([
    ['a string', 'é€😀', Buffer.from('é€😀')],
    ['an empty string', '', []],
    ['a Buffer', Buffer.from(bytes), bytes],
    ['part of a Uint8Array', bytes.subarray(3, 9), bytes.slice(3, 9)],
    ['part of a Uint16Array', new Uint16Array(bytes.buffer, 2, 4), bytes.slice(2, 10)],
    ['a Float64Array', new Float64Array(bytes.buffer), bytes],
    ['a BigInt64Array', new BigInt64Array(bytes.buffer), bytes],
    ['part of a DataView', new DataView(bytes.buffer, 5, 2), [6, 7]],
    ['an array of pieces', ['a', Buffer.from('b'), '', new Uint8Array([99])], Buffer.from('abc')],
    ['a Set', new Set(['a', 'b']), Buffer.from('ab')],
    ['no pieces', [], []],
    ['three megabytes', 'abc'.repeat(2 ** 20), Buffer.from('abc'.repeat(2 ** 20))],
  ])('writes %s', async (_, data, expected) => {
    const { dir, file } = oldFile()
    await write(file, data)
    expect(fs.readFileSync(file).equals(Buffer.from(expected))).toBe(true)
    expect(names(dir)).toEqual(['file'])
  })

  test('takes an encoding, alone or as an option', async () => {
    const { file } = oldFile()
    await write(file, '6869', 'hex')
    expect(text(file)).toBe('hi')
    await write(file, ['h', 'i'], { encoding: 'utf16le' })
    expect(text(file)).toBe('h\0i\0')
  })

  test('creates missing parents, and takes a URL', async () => {
    const file = join(scratch(), 'a', 'b c', 'file')
    await write(pathToFileURL(file), 'new')
    expect(text(file)).toBe('new')
  })

  test.each([[undefined], [null], [42], [{ secret: 'hunter2' }], [new ArrayBuffer(1)], [['a', 1]]])(
    'refuses %o as data',
    async (data) => {
      const { dir, file } = oldFile()
      const error = await write(file, data).catch((error) => error)
      expect(error).toMatchObject({ code: 'ERR_INVALID_ARG_VALUE', path: file })
      expect(error.message).not.toContain('hunter2')
      expect([names(dir), text(file)]).toEqual([['file'], 'old'])
    },
  )

  test.each([
    [{ mode: '644' }, 'mode'],
    [{ mode: -1 }, 'mode'],
    [{ chown: { uid: 1 } }, 'chown'],
    [{ encoding: 'utf-9' }, 'encoding'],
    [{ fsync: 0 }, 'fsync'],
    [{ lock: 'yes' }, 'lock'],
    [{ lock: { mode: 'shared' } }, 'lock'],
    [{ lock: { timeuot: 1 } }, 'timeuot'],
    [{ flag: 'a' }, 'flag'],
  ])('refuses %o, and creates nothing', async (options, name) => {
    const dir = scratch()
    await expect(write(join(dir, 'a', 'file'), 'new', options)).rejects.toThrow(`"${name}"`)
    expect(names(dir)).toEqual([])
  })

  test('keeps the old file when the pieces throw', async () => {
    const { dir, file } = oldFile()
    const mine = new Error('mine')
    function* pieces() {
      yield 'new'
      throw mine
    }
    await expect(write(file, pieces())).rejects.toBe(mine)
    expect([names(dir), text(file)]).toEqual([['file'], 'old'])
  })

  test.each([
    ['ASCII', 'n'.repeat(255)],
    ['three-byte', '€'.repeat(85)],
    ['four-byte', `abc${'😀'.repeat(63)}`],
  ])('writes a name of 255 bytes in %s characters, with and without a lock', async (_, name) => {
    const dir = scratch()
    await write(join(dir, name), 'one')
    await write(join(dir, name), 'two', { lock: true })
    expect([names(dir), text(join(dir, name))]).toEqual([[name], 'two'])
  })

  test('reports a name that is too long', async () => {
    const dir = scratch()
    await expect(write(join(dir, 'n'.repeat(256)), 'new')).rejects.toMatchObject({ code: 'ENAMETOOLONG' })
    expect(names(dir)).toEqual([])
  })

  testWith(posix)('follows a chain of symlinks, and keeps them', async () => {
    const { dir, file } = oldFile()
    const links = scratch()
    fs.symlinkSync(file, join(links, 'second'))
    fs.symlinkSync('second', join(links, 'first'))
    await write(join(links, 'first'), 'new')
    expect(fs.readlinkSync(join(links, 'first'))).toBe('second')
    expect(fs.readlinkSync(join(links, 'second'))).toBe(file)
    expect([names(dir), text(file)]).toEqual([['file'], 'new'])
  })

  testWith(posix)('creates what a dangling chain points to, and its directory', async () => {
    const dir = scratch()
    fs.symlinkSync('missing/file', join(dir, 'second'))
    fs.symlinkSync('second', join(dir, 'first'))
    await write(join(dir, 'first'), 'new')
    expect(fs.readlinkSync(join(dir, 'second'))).toBe('missing/file')
    expect(text(join(dir, 'missing', 'file'))).toBe('new')
  })

  testWith(posix)('reads .. after a symlink as the system does', async () => {
    const dir = scratch()
    fs.mkdirSync(join(dir, 'real', 'deep'), { recursive: true })
    fs.symlinkSync('real/deep', join(dir, 'link'))
    await write(`${dir}/link/../file`, 'new')
    expect(text(join(dir, 'real', 'file'))).toBe('new')
  })

  testWith(posix)('refuses a loop of symlinks', async () => {
    const dir = scratch()
    fs.symlinkSync('a', join(dir, 'b'))
    fs.symlinkSync('b', join(dir, 'a'))
    await expect(write(join(dir, 'a'), 'new')).rejects.toMatchObject({ code: 'ELOOP' })
    expect(fs.readlinkSync(join(dir, 'a'))).toBe('b')
  })

  test.each(['sub', 'sub/', 'sub/.', 'sub/..', 'missing/', 'missing/.'])(
    'refuses the directory %s',
    async (name) => {
      const dir = scratch()
      fs.mkdirSync(join(dir, 'sub'))
      await expect(write(`${dir}/${name}`, 'new')).rejects.toMatchObject({ code: 'EISDIR' })
      expect(names(dir)).toEqual(['sub'])
    },
  )

  test('reports a file where a parent should be', async () => {
    const { file } = oldFile()
    await expect(write(join(file, 'below'), 'new')).rejects.toMatchObject({ code: 'ENOTDIR' })
  })

  testWith(program('mkfifo', 'coreutils'))('refuses a FIFO', async () => {
    const dir = scratch()
    execFileSync('mkfifo', [join(dir, 'pipe')])
    for (const lock of [false, true]) {
      await expect(write(join(dir, 'pipe'), 'new', { lock })).rejects.toThrow(/^EINVAL.* is a FIFO/)
    }
    expect([names(dir), fs.statSync(join(dir, 'pipe')).isFIFO()]).toEqual([['pipe'], true])
  })

  testWith(root, program('mknod', 'coreutils'))('refuses a device', async () => {
    const dir = scratch()
    // The one device number that a container may always create.
    execFileSync('mknod', [join(dir, 'device'), 'c', '0', '0'])
    await expect(write(join(dir, 'device'), 'new')).rejects.toThrow(/^EINVAL.* is a device/)
    expect(fs.statSync(join(dir, 'device')).isCharacterDevice()).toBe(true)
  })

  test('leaves an open reader its old version', async () => {
    const { file } = oldFile()
    const fd = fs.openSync(file, 'r')
    await write(file, 'new')
    expect(text(fd)).toBe('old')
    fs.closeSync(fd)
  })
})

describe('async data', () => {
  async function* pieces() {
    yield 'a'
    yield Buffer.from('b')
  }

  test.each([
    ['an async generator', pieces],
    ['a Node stream', () => Readable.from(pieces())],
    ['a web stream', () => new Blob(['a', 'b']).stream()],
  ])('writes %s', async (_, make) => {
    const { file } = oldFile()
    await writeFile(file, make())
    expect(text(file)).toBe('ab')
  })

  test('rewrites a file from a stream of itself', async () => {
    const { file } = oldFile('x'.repeat(300_000))
    await writeFile(file, fs.createReadStream(file))
    expect(text(file)).toHaveLength(300_000)
  })

  test('reports a stream that fails before its turn', async () => {
    const { dir, file } = oldFile()
    const first = writeFile(file, 'first')
    await expect(writeFile(file, fs.createReadStream(join(dir, 'missing')))).rejects.toMatchObject({
      code: 'ENOENT',
    })
    await first
    expect([names(dir), text(file)]).toEqual([['file'], 'first'])
  })

  test('publishes nothing from a stream that is cut short', async () => {
    const { file } = oldFile()
    const source = new Readable({ read() {} })
    source.push('half')
    source.once('data', () => source.destroy()).pause()
    await expect(writeFile(file, source)).rejects.toMatchObject({ code: 'ERR_STREAM_PREMATURE_CLOSE' })
    expect(text(file)).toBe('old')
  })

  test('ends a stream that it will never read', async () => {
    const source = new Readable({ read() {} })
    await expect(writeFile(scratch(), source)).rejects.toMatchObject({ code: 'EISDIR' })
    expect(source.destroyed).toBe(true)

    const reasons = []
    const web = new ReadableStream({ cancel: (reason) => void reasons.push(reason.code) })
    await expect(writeFile(scratch(), web)).rejects.toMatchObject({ code: 'EISDIR' })
    expect(reasons).toEqual(['EISDIR'])
  })

  test('is refused by the sync form', () => {
    const { file } = oldFile()
    expect(() => writeFileSync(file, pieces())).toThrow('a sync iterable')
    expect(text(file)).toBe('old')
  })
})
