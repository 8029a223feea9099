import fs from 'node:fs'
import { join } from 'node:path'
import { finished } from 'node:stream/promises'
import { createWriteStream, transformFile, writeFile } from '@x/atomic-file'
import writeFileAtomic from '@x/atomic-file/compat'
import { acquire } from '@x/lock'
import { expect, test } from 'vitest'
import { actor } from '../../support/actor.js'
import { posix, testWith } from '../../support/needs.js'
import { scratch } from '../../support/scratch.js'
import { gate, intercept, names, oldFile, text } from '../support.js'

/** The first character of each version, in the order in which they land. */
function landings() {
  const landed = []
  intercept('rename', (from) => void landed.push(text(from)[0]))
  return landed
}

test('a slow write lands before a quick one that was called after it', async () => {
  const { file } = oldFile()
  const [reached, slow] = [gate(), gate()]
  async function* pieces() {
    reached.open()
    yield await slow.opened
  }
  const writes = [writeFile(file, pieces()), writeFile(file, 'second')]
  await reached.opened
  // Other files are not held up, and this gives the second call time to overtake if it can.
  await writeFile(join(scratch(), 'other'), 'other')
  expect(text(file)).toBe('old')
  slow.open('first')
  await Promise.all(writes)
  expect(text(file)).toBe('second')
})

test('control: without a queue, the slow write lands last', async () => {
  const { file } = oldFile()
  const slow = gate()
  const naive = async (temporary, data) => {
    await fs.promises.writeFile(file + temporary, await data)
    await fs.promises.rename(file + temporary, file)
  }
  const first = naive('.1', slow.opened)
  await naive('.2', 'second')
  slow.open('first')
  await first
  expect(text(file)).toBe('first')
})

test('every kind of call lands in call order, also while the directory is being made', async () => {
  const file = join(scratch(), 'a', 'b', 'file')
  const landed = landings()
  const calls = [
    (mark) => writeFile(file, mark.repeat(300_000)),
    (mark) => writeFile(file, mark, { fsync: false }),
    (mark) => writeFile(file, mark, { lock: true }),
    (mark) => transformFile(file, () => mark),
    (mark) => writeFileAtomic(file, mark),
  ]
  const marks = [...'abcdefghijklmnopqrst']
  await Promise.all(marks.map((mark, index) => calls[index % calls.length](mark)))
  // A locked write shares the next call's commit.
  expect(landed).toEqual(marks.filter((_, index) => index % calls.length !== 2))
})

test('./ and doubled slashes do not make another path', async () => {
  const { dir, file } = oldFile()
  // What is known of one spelling's directory makes that one quicker to resolve.
  await writeFile(file, 'known')
  const add = (path, mark) => transformFile(path, (text) => text + mark)
  await Promise.all([add(`${dir}/./file`, ' a'), add(`${dir}//file`, ' b'), add(file, ' c')])
  expect(text(file)).toBe('known a b c')
})

test('a call that fails does not hold up the next', async () => {
  const { dir, file } = oldFile()
  const results = await Promise.allSettled([writeFile(file, ['a', 1]), writeFile(file, 'second')])
  expect(results.map(({ status }) => status)).toEqual(['rejected', 'fulfilled'])
  expect([names(dir), text(file)]).toEqual([['file'], 'second'])
})

test("a call that waits for a lock lets the holder's own write pass", async () => {
  const { file } = oldFile()
  const lock = await acquire(file)
  const waiting = transformFile(file, (current) => `${current} waiter`)
  await writeFile(file, 'holder', { lock })
  await lock.release()
  await waiting
  expect(text(file)).toBe('holder waiter')
})

test('an open stream lets later calls pass, and lands when it ends', async () => {
  const { dir, file } = oldFile()
  const stream = createWriteStream(file)
  await new Promise((resolve) => stream.write('stream', resolve))
  await transformFile(file, () => 'between')
  expect(text(file)).toBe('between')
  await finished(stream.end())
  expect([names(dir), text(file)]).toEqual([['file'], 'stream'])
})

test.each([
  ['at once', () => {}],
  ['after a write', (stream) => new Promise((resolve) => stream.write('f', resolve))],
])('a stream that is ended %s lands before a later call', async (_, begin) => {
  const { file } = oldFile()
  const landed = landings()
  const stream = createWriteStream(file)
  await begin(stream)
  await Promise.all([finished(stream.end('first')), writeFile(file, 'second', { fsync: false })])
  expect(landed).toEqual(['f', 's'])
})

testWith(posix)('open streams keep no call on another file waiting', async () => {
  const few = await actor({ prefix: ['sh', '-c', 'ulimit -n 1024 && exec "$0" "$@"'] })
  const dir = scratch()
  await few.run(async (x, dir) => {
    for (let n = 0; n < 200; n++) x.file.createWriteStream(`${dir}/${n}`, { fsync: false })
    await x.file.writeFile(`${dir}/other`, 'other')
  }, dir)
  expect(text(join(dir, 'other'))).toBe('other')
})

testWith(posix)('a link of another name is the same file', async () => {
  const [{ file }, link] = [oldFile(), join(scratch(), 'link')]
  await writeFile(file, 'known')
  fs.symlinkSync(file, link)
  await Promise.all([writeFile(link, 'first'), writeFile(file, 'second')])
  expect(text(file)).toBe('second')
})

test('a relative path keeps its meaning after a change of directory', async () => {
  const [here, there, before] = [scratch(), scratch(), process.cwd()]
  process.chdir(here)
  const writing = writeFile('file', 'new')
  process.chdir(there)
  await writing.finally(() => process.chdir(before))
  expect([names(here), names(there)]).toEqual([['file'], []])
})
