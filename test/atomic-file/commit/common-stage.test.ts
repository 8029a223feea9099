// The stage that plain writes share while their thread has many files at work.
import { execFileSync } from 'node:child_process'
import fs from 'node:fs'
import { join } from 'node:path'
import { appendFile, writeFile } from '@x/atomic-file'
import { jsonFile } from '@x/atomic-json'
import { describe, expect, test } from 'vitest'
import { actor, actors } from '../../support/actor.js'
import { posix, program, root, testWith } from '../../support/needs.js'
import { scratch } from '../../support/scratch.js'
import { names, text } from '../support.js'

const COMMON = '.x-writes.stage'
const filesIn = (dir, count) => Array.from({ length: count }, (_, index) => join(dir, `${index}.secret`))

/** Writes each file its own name, all at once, and gives how many stages that made. */
function writeAll(x, files) {
  let stages = 0
  x.intercept(({ name }, proceed) => {
    if (name === 'mkdir') stages++
    return proceed()
  })
  return Promise.all(files.map((file) => x.file.writeFile(file, file))).then(() => stages)
}

test('200 files at once make a few stages, and leave none', async () => {
  const dir = scratch()
  const files = filesIn(dir, 200)
  expect(await (await actor()).run(writeAll, files)).toBeLessThan(20)
  expect([files.map(text), names(dir).length]).toEqual([files, 200])
})

test('a file that stands at its name fails no write, and stays', async () => {
  const dir = scratch()
  const files = filesIn(dir, 20)
  fs.writeFileSync(join(dir, COMMON), 'theirs')
  await (await actor()).run(writeAll, files)
  expect([files.map(text), text(join(dir, COMMON))]).toEqual([files, 'theirs'])
})

for (const mode of [0o755, 0o1777]) {
  testWith(root)(
    `nor does another user's that is closed to us, in a directory of mode ${mode.toString(8)}`,
    async () => {
      const dir = scratch()
      const [files, common] = [filesIn(dir, 20), join(dir, COMMON)]
      fs.mkdirSync(common)
      fs.writeFileSync(join(common, 'theirs'), '')
      fs.chownSync(common, 1001, 1001)
      fs.chownSync(dir, mode === 0o755 ? 1002 : 0, 0)
      fs.chmodSync(dir, mode)
      await (await actor({ user: { uid: 1002, gid: 1002 } })).run(writeAll, files)
      expect([files.map(text), names(common)]).toEqual([files, ['theirs']])
    },
  )
}

test('processes that share it, and one that keeps clearing it, lose no write', async () => {
  const [dir, writers] = [scratch(), await actors(2)]
  const files = filesIn(dir, 300)
  let isOver = false
  const all = Promise.all(writers.map((writer) => writer.run(writeAll, files))).finally(() => {
    isOver = true
  })
  while (!isOver) await writeFile(join(dir, 'other'), '')
  await all
  expect([files.map(text), names(dir).length]).toEqual([files, 301])
})

/** A directory in which a writer of 30 files has ended in this way at its last flush of a file, with none renamed. */
async function interrupted(how, dir = scratch()) {
  const writer = await actor()
  const end = (x, files, how) => {
    let flushes = 0
    x.fs.fsync = () => ++flushes === files.length && (how === 'exit' ? process.exit(1) : x.say('staged'))
    for (const file of files) x.file.writeFile(file, 'hunter2')
  }
  writer.run(end, filesIn(dir, 30), how)
  await (how === 'exit' ? writer.exited : writer.heard('staged').then(writer.kill))
  return dir
}

testWith(posix)('an exit leaves nothing', async () => {
  expect(names(await interrupted('exit'))).toEqual([])
})

describe('the copies that a kill leaves in it', () => {
  testWith(program('git'))('are hidden from git', async () => {
    const cwd = await interrupted('kill')
    const added = () =>
      execFileSync('git', ['add', '--dry-run', '-A'], { cwd, encoding: 'utf8' }).includes(COMMON)
    execFileSync('git', ['init', '-q'], { cwd })
    expect(added()).toBe(false)
    // The control.
    fs.rmSync(join(cwd, COMMON, '.gitignore'))
    expect(added()).toBe(true)
  })

  const calls = {
    'a plain write': (file) => writeFile(file, ''),
    'an append': (file) => appendFile(file, 'a\n'),
    'a deletion': (file) => jsonFile(file).remove(),
  }
  for (const [name, call] of Object.entries(calls)) {
    testWith(posix)(`go with ${name} of any file beside it`, async () => {
      const dir = await interrupted('kill')
      expect(names(join(dir, COMMON)).length).toBeGreaterThan(20)
      await call(join(dir, 'other'))
      expect(names(dir)).not.toContain(COMMON)
    })
  }

  for (const how of ['a deletion', 'the last write']) {
    testWith(posix)(`go with ${how} of a thread that was using it meanwhile`, async () => {
      const [dir, user] = [scratch(), await actor()]
      const copies = () =>
        names(join(dir, COMMON)).filter((name) => text(join(dir, COMMON, name)) === 'hunter2')
      const pausedAtFlush = (x, dir) => {
        const { fsync } = x.fs
        const resumed = x.hear('go')
        let flushes = 0
        x.fs.fsync = (fd, done) => {
          if (++flushes > 8) return fsync(fd, done)
          if (flushes === 8) x.say('staged')
          resumed.then(() => fsync(fd, done))
        }
        return Promise.all([...'abcdefgh'].map((name) => x.file.writeFile(`${dir}/${name}`, '')))
      }
      const written = user.run(pausedAtFlush, dir)
      await user.heard('staged')
      await interrupted('kill', dir)
      expect(copies().length).toBeGreaterThan(20)
      if (how === 'a deletion') {
        await user.run((x, file) => x.json.jsonFile(file).remove(), join(dir, '29.secret'))
        expect(copies()).toEqual([])
      }
      user.tell('go')
      await written
      expect(names(dir)).not.toContain(COMMON)
    })
  }
})

testWith(posix)("a write among many still clears its own file's stage", async () => {
  const dir = await interrupted('kill')
  const files = filesIn(dir, 30).reverse()
  expect(names(dir)).toContain('.0.secret.stage')
  await Promise.all(files.map((file) => writeFile(file, '')))
  expect(names(dir).length).toBe(30)
})
