import fs from 'node:fs'
import { join } from 'node:path'
import { appendFile, appendFileSync, transformFile } from '@x/atomic-file'
import { expect, onTestFinished, test } from 'vitest'
import { intercept } from '../../fixtures/intercept.js'
import { actor, actors, failure } from '../../support/actor.js'
import { posix, testWith } from '../../support/needs.js'
import { scratch } from '../../support/scratch.js'
import { modeOf, names, oldFile, text } from '../support.js'

testWith(posix)('creates the file and its directory, and keeps call order', async () => {
  const dir = join(scratch(), 'logs')
  const file = join(dir, 'log')
  appendFileSync(file, 'a\n', { mode: 0o640 })
  await Promise.all([
    appendFile(file, Buffer.from('b\n')),
    transformFile(file, (text) => text.toUpperCase()),
    appendFile(file, '63', 'hex'),
    appendFile(file, 'd'),
  ])
  expect([names(dir), text(file), modeOf(file)]).toEqual([['log'], 'A\nB\ncd', 0o640])
})

test('a line does not join onto one that has no end', async () => {
  const { file } = oldFile('whole\nhal')
  await appendFile(file, 'next\n')
  expect(text(file)).toBe('whole\nhal\nnext\n')
})

test('reads nothing but the last byte, however long the file is', async () => {
  const { file } = oldFile('line\n'.repeat(200_000))
  let read = 0
  onTestFinished(
    intercept(({ name, path }, proceed) => {
      const result = proceed()
      if (name === 'read' && path === file) read += result
      return result
    }),
  )
  await appendFile(file, 'next\n')
  expect(read).toBe(1)
})

/** Kills a process that has written 4 bytes of a record of two lines. */
async function torn(append) {
  const old = oldFile('old\n')
  const dying = (await actor()).run(
    (x, file, append) => {
      x.intercept(({ name, path, args }, proceed) => {
        if (name !== 'write' || path !== file) return proceed()
        args[3] = 4
        proceed()
        process.kill(process.pid, 'SIGKILL')
      })
      const record = Buffer.from('one\nrecord\n')
      if (append === 'ours') x.file.appendFileSync(file, record)
      else x.fs.writeSync(x.fs.openSync(file, 'a'), record, 0, record.length)
    },
    old.file,
    append,
  )
  await failure(dying)
  return old
}

test.each([
  ['an append', (file) => appendFile(file, 'next\n')],
  ['a transform', (file) => transformFile(file, (text) => `${text}next\n`)],
])("%s first completes a killed process's record", async (_, next) => {
  const { dir, file } = await torn('ours')
  await next(file)
  expect([names(dir), text(file)]).toEqual([['file'], 'old\none\nrecord\nnext\n'])
})

test("control: node:fs's record stays cut", async () => {
  const { file } = await torn('naive')
  await appendFile(file, 'next\n')
  expect(text(file)).toBe('old\none\nnext\n')
})

test('a file that a person has changed since the kill is not completed', async () => {
  const { file } = await torn('ours')
  fs.writeFileSync(file, 'old\nmine\n')
  await appendFile(file, 'next\n')
  expect(text(file)).toBe('old\nmine\nnext\n')
})

test('when the disk fills, the records that fit stand and no byte of the others does', async () => {
  const { dir, file } = oldFile('old\n')
  let room = 6
  onTestFinished(
    intercept(({ name, path, args }, proceed) => {
      if (name !== 'write' || path !== file) return proceed()
      if (room === 0) throw Object.assign(new Error('ENOSPC: full'), { code: 'ENOSPC', syscall: 'write' })
      ;[args[3], room] = [room, 0]
      return proceed()
    }),
  )
  const ends = await Promise.allSettled(['one\n', 'two\n', 'six\n'].map((record) => appendFile(file, record)))
  expect(ends.map(({ reason }) => reason && [reason.code, reason.committed])).toEqual([
    undefined,
    ['ENOSPC', undefined],
    ['ENOSPC', undefined],
  ])
  expect([names(dir), text(file)]).toEqual([['file'], 'old\none\n'])
})

/** One process appends while another, with no lock, is between its read and its rename. */
async function acrossRewrite(weakening) {
  const { file } = oldFile('old\n')
  const [rewriter, appender] = await actors(2)
  const rewriting = rewriter.run((x, file) => {
    const backend = {
      name: 'none',
      supports: { files: true, shared: false, sync: true },
      attempt: () => ({ release() {} }),
    }
    x.intercept(({ name }, proceed) => {
      if (name === 'rename') [x.say('renaming'), x.freeze()]
      return proceed()
    })
    x.file.transformFileSync(file, (text) => text.toUpperCase(), { lock: { backend } })
  }, file)
  await rewriter.heard('renaming')
  await appender.run(
    (x, file, weakening) => {
      x.intercept(x.weakenings[weakening])
      return x.file.appendFile(file, 'acknowledged\n')
    },
    file,
    weakening,
  )
  rewriter.thaw()
  await rewriting.catch(() => {})
  return text(file)
}

test('an acknowledged record outlasts a rewrite whose lock has failed', async () => {
  expect(await acrossRewrite('none')).toBe('old\nacknowledged\n')
})

test('control: not if the append leaves the rewrite its staged file', async () => {
  expect(await acrossRewrite('no sweep of the stage')).toBe('OLD\n')
})
