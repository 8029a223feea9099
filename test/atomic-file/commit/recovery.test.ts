// What happens to a transaction over several files when the tree around it is moved, copied or cleaned.
import {
  cpSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  utimesSync,
  writeFileSync,
} from 'node:fs'
import { join } from 'node:path'
import { writeFile } from '@x/atomic-file'
import { mutate, transaction } from '@x/atomic-json'
import { describe, expect, test } from 'vitest'
import { actor, failure } from '../../support/actor.js'
import { posix, testWith } from '../../support/needs.js'
import { scratch } from '../../support/scratch.js'

function pair() {
  const dir = scratch()
  mkdirSync(join(dir, 'data'))
  const [a, b] = [join(dir, 'a'), join(dir, 'data/b')]
  for (const path of [a, b]) writeFileSync(path, '{"n":0}')
  return { dir, a, b, stage: join(dir, 'data/.b.stage') }
}
const increment = (documents) => documents.forEach((document) => void document.n++)
const next = async (path) => (await mutate(path, () => {})).n

/** Leaves a transaction committed, with `a` changed and `b` still staged. */
async function halfDone(files = pair()) {
  const dying = (await actor()).run((x, { a, b }) => {
    x.intercept(({ name, args }, proceed) =>
      name === 'rename' && args[1] === b ? process.kill(process.pid, 'SIGKILL') : proceed(),
    )
    x.json.transactionSync([a, b], (documents) => documents.forEach((document) => void document.n++), {
      initial: { n: 0 },
    })
  }, files)
  expect((await failure(dying)).code).toBe('DIED')
  expect(readFileSync(files.a, 'utf8')).toContain('1')
  return files
}

describe('a committed transaction', () => {
  test('is finished after the whole tree has moved', async () => {
    const { dir } = await halfDone()
    const moved = join(scratch(), 'moved')
    renameSync(dir, moved)
    expect(await next(join(moved, 'data/b'))).toBe(1)
  })

  test('is not discarded from where its record cannot be seen', async () => {
    const { dir, b } = await halfDone()
    const alone = join(scratch(), 'data')
    renameSync(join(dir, 'data'), alone)
    await expect(next(join(alone, 'b'))).rejects.toMatchObject({ code: 'ETRANSACTION' })
    renameSync(alone, join(dir, 'data'))
    expect(await next(b)).toBe(1)
  })

  test('is not taken away by a write to a copy of one directory', async () => {
    const { dir, b } = await halfDone()
    cpSync(join(dir, 'data'), join(dir, 'copy'), {
      recursive: true,
      filter: (path) => !lstatSync(path).isSocket(),
    })
    expect([await next(join(dir, 'copy/b')), await next(b)]).toEqual([1, 1])
  })

  test('is not discarded for a pointer that cannot be read', async () => {
    const { b, stage } = await halfDone()
    const pointer = readdirSync(stage).find((name) => name.startsWith('pointer'))
    writeFileSync(join(stage, pointer), '{"x-transaction":2}')
    await expect(next(b)).rejects.toMatchObject({ code: 'ETRANSACTION', path: stage })
    expect(readdirSync(stage).filter((name) => /^(part|pointer)/.test(name))).toHaveLength(2)
  })

  test('is finished under another spelling of the name, as a disk that ignores case allows', async () => {
    const { dir, b, stage } = await halfDone()
    renameSync(b, join(dir, 'data/B'))
    renameSync(stage, join(dir, 'data/.B.stage'))
    expect(await next(join(dir, 'data/B'))).toBe(1)
  })

  testWith(posix)(
    'is finished by a plain write, which keeps the mode of the file that it created',
    async () => {
      const files = pair()
      rmSync(files.b)
      await halfDone(files)
      await writeFile(files.b, '{"n":7}')
      expect(statSync(files.b).mode & 0o777).toBe(0o600)
      expect([await next(files.a), await next(files.b)]).toEqual([1, 7])
    },
  )
})

describe('a stage that is cleaned away', () => {
  test('during the callback changes nothing', async () => {
    const { a, b, stage } = pair()
    const clean = (documents) => [increment(documents), rmSync(stage, { recursive: true })]
    await expect(transaction([a, b], clean)).rejects.toMatchObject({ code: 'ELOCKLOST' })
    expect([await next(a), await next(b)]).toEqual([0, 0])
  })

  /** Removes the stages, and runs `meanwhile`, just after the commit point. */
  const cleaned = async (files, stages, meanwhile = '') =>
    (await actor()).run(
      (x, { a, b }, stages, meanwhile) => {
        x.intercept(({ name, args }, proceed) => {
          const result = proceed()
          if (name !== 'rename' || !args[1].includes('committed')) return result
          for (const stage of stages) x.fs.rmSync(stage, { recursive: true })
          if (meanwhile) x.fs.writeFileSync(b, meanwhile)
        })
        x.json.transactionSync([a, b], (documents) => documents.forEach((document) => void document.n++))
      },
      files,
      stages.map((stage) => join(files.dir, stage)),
      meanwhile,
    )

  test.each([['.a.stage'], ['data/.b.stage'], ['.a.stage', 'data/.b.stage']])(
    'just after the commit point loses nothing: %s %s',
    async (...stages) => {
      const files = pair()
      await cleaned(files, stages)
      expect([await next(files.a), await next(files.b)]).toEqual([1, 1])
    },
  )

  test('is not acknowledged where its file has changed too', async () => {
    const files = pair()
    const error = await failure(cleaned(files, ['data/.b.stage'], '{"n":77}'))
    expect(error).toMatchObject({ code: 'ETRANSACTION', committed: 'unknown', path: files.b })
    expect([await next(files.a), await next(files.b)]).toEqual([1, 77])
  })
})

describe('a file that was changed after its transaction was killed', () => {
  const writers = {
    'a mutate of the other file': ({ a }) => next(a),
    'a mutate of this one': ({ b }) => next(b),
    'a plain write': ({ a }) => writeFile(a, '{"n":1}'),
  }

  test.each(Object.keys(writers))('is kept beside the part by %s, which says so', async (writer) => {
    const files = await halfDone()
    // Of the same size, and with the old time: only the content tells.
    const { mtime } = statSync(files.b)
    writeFileSync(files.b, '{"n":7}')
    utimesSync(files.b, mtime, mtime)
    const error = await failure(writers[writer](files))
    const kept = join(
      files.dir,
      'data',
      readdirSync(join(files.dir, 'data')).find((name) => name.includes('unapplied')),
    )
    expect(error).toMatchObject({
      code: 'ETRANSACTION',
      path: files.b,
      message: expect.stringContaining(kept),
    })
    expect([await next(files.a), await next(files.b), readFileSync(kept, 'utf8')]).toEqual([1, 7, '{"n":1}'])
  })

  test('is not brought back if it was deleted', async () => {
    const { a, b } = await halfDone()
    rmSync(b)
    await expect(next(a)).rejects.toMatchObject({ code: 'ETRANSACTION', path: b })
    await expect(next(b)).rejects.toMatchObject({ code: 'ENOENT' })
  })

  test('is told by its time where the pointer has no digest, as in release 0.1', async () => {
    const { a, b, stage } = await halfDone()
    const pointer = join(
      stage,
      readdirSync(stage).find((name) => name.startsWith('pointer')),
    )
    writeFileSync(pointer, JSON.stringify({ ...JSON.parse(readFileSync(pointer, 'utf8')), prior: undefined }))
    writeFileSync(b, '{"n":7}')
    await expect(next(a)).rejects.toMatchObject({ code: 'ETRANSACTION', path: b })
    expect(await next(b)).toBe(7)
  })
})

test('a callback never sees files of two moments, even if the locks are lost between the reads', async () => {
  const files = pair()
  const reader = await actor()
  const result = reader.run((x, { a, b }) => {
    x.intercept(({ name, path }, proceed) => {
      if (name === 'open' && path === b) {
        x.say('between')
        x.freeze()
      }
      return proceed()
    })
    x.json.transactionSync([a, b], (documents) => Object.assign(x, { seen: documents }).seen)
  }, files)
  await reader.heard('between')
  for (const path of [files.a, files.b]) rmSync(`${path}.lock`)
  await transaction([files.a, files.b], increment)
  reader.thaw()
  expect(await failure(result)).toMatchObject({ code: 'ELOCKLOST' })
  expect(await reader.run((x) => x.seen)).toBeUndefined()
})

test('process.exit() in the callback leaves nothing behind', async () => {
  const { dir, a, b } = pair()
  await failure((await actor()).run((x, paths) => x.json.transaction(paths, () => process.exit()), [a, b]))
  expect(readdirSync(dir, { recursive: true }).sort()).toEqual(['a', 'data', join('data', 'b')])
})
