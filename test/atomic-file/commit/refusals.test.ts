import fs from 'node:fs'
import { join } from 'node:path'
import { appendFile, transformFile, writeFile } from '@x/atomic-file'
import { write } from '@x/atomic-json'
import { describe, expect, test } from 'vitest'
import { actor, actors } from '../../support/actor.js'
import { posix, root, testWith } from '../../support/needs.js'
import { scratch } from '../../support/scratch.js'
import { asUser, NOBODY, names, oldFile, text, writers } from '../support.js'

describe.each(writers)('%s with flag "wx"', (_, create) => {
  test('creates a file, and then leaves it', async () => {
    const dir = scratch()
    const file = join(dir, 'file')
    await create(file, 'first', { flag: 'wx' })
    await expect(create(file, 'second', { flag: 'wx' })).rejects.toMatchObject({ code: 'EEXIST', path: file })
    expect([names(dir), text(file), fs.statSync(file).nlink]).toEqual([['file'], 'first', 1])
  })

  testWith(posix)('does not follow a dangling symlink', async () => {
    const dir = scratch()
    fs.symlinkSync('elsewhere', join(dir, 'link'))
    await expect(create(join(dir, 'link'), '', { flag: 'wx' })).rejects.toMatchObject({ code: 'EEXIST' })
    expect(names(dir)).toEqual(['link'])
  })
})

/** Every racer has found the file missing before any goes on. Gives those that were told they created it. */
async function winners(flag) {
  const file = join(scratch(), 'file')
  const racers = await actors(3)
  const ends = racers.map((racer, id) =>
    racer.run(
      async (x, file, id, flag) => {
        const content = async function* () {
          x.say('staged')
          await x.hear('go')
          yield `racer ${id}`
        }
        await x.file.writeFile(file, content(), { flag })
        return `racer ${id}`
      },
      file,
      id,
      flag,
    ),
  )
  for (const racer of racers) await racer.heard('staged')
  for (const racer of racers) racer.tell('go')
  const results = await Promise.all(ends.map((end) => end.catch(({ code }) => code)))
  return { won: results.filter((result) => result !== 'EEXIST'), content: text(file) }
}

test('exactly one of several processes creates a file with "wx"', async () => {
  const { won, content } = await winners('wx')
  expect(won).toEqual([content])
})

test('control: a look and then a rename lets them all', async () => {
  expect((await winners('w')).won).toHaveLength(3)
})

describe.each([
  ['writeFile', (file, options) => writeFile(file, '2', options)],
  ['transformFile', (file, options) => transformFile(file, () => '2', options)],
  ['appendFile', (file, options) => appendFile(file, '2', options)],
  ['write', (file, options) => write(file, 2, options)],
])('%s with strict', (_, change) => {
  const cases = {
    'a read-only file': ['EACCES', /read-only/, ({ file }) => fs.chmodSync(file, 0o444) ?? file],
    'a hard link': ['EMLINK', /hard links/, ({ file }) => fs.linkSync(file, `${file}2`) ?? file],
    'a symlink': [
      'ELOOP',
      /link is a symlink/,
      ({ dir }) => fs.symlinkSync('file', `${dir}/link`) ?? `${dir}/link`,
    ],
    'a symlink on the way': [
      'ELOOP',
      /link is a symlink/,
      ({ dir }) => fs.symlinkSync('.', `${dir}/link`) ?? `${dir}/link/new/file`,
    ],
  }

  for (const [name, [code, message, prepare]] of Object.entries(cases)) {
    testWith(posix)(`refuses ${name}`, async () => {
      const old = oldFile('1')
      const path = prepare(old)
      const before = names(old.dir)
      await expect(change(path, { strict: true })).rejects.toMatchObject({
        code,
        message: expect.stringMatching(message),
      })
      expect([names(old.dir), text(old.file)]).toEqual([before, '1'])
    })
  }

  testWith(root)("refuses another user's file", async () => {
    const { dir, file } = oldFile('1', 0o666)
    fs.chmodSync(dir, 0o777)
    await expect(asUser(NOBODY, () => change(file, { strict: true }))).rejects.toThrow(
      /^EPERM.*another user's/,
    )
  })

  test("takes a killed writer's link in the stage for no hard link", async () => {
    const [file, writer] = [join(scratch(), 'file'), await actor()]
    const create = (x, file) => {
      x.intercept(({ name }, proceed) =>
        name === 'unlink' ? process.kill(process.pid, 'SIGKILL') : proceed(),
      )
      x.file.writeFileSync(file, '1', { flag: 'wx' })
    }
    await writer.run(create, file).catch(() => {})
    expect(fs.statSync(file).nlink).toBe(2)
    await change(file, { strict: true })
    expect(text(file)).toContain('2')
  })

  test('changes an ordinary file', async () => {
    const { file } = oldFile('1')
    await change(file, { strict: true })
    expect(text(file)).toContain('2')
  })
})
