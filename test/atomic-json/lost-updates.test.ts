import { chmodSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { mutate } from '@x/atomic-json'
import { describe, expect, test } from 'vitest'
import * as naive from '../fixtures/naive.js'
import { actor, actors, failure } from '../support/actor.js'
import { fileWith } from '../support/scratch.js'

const contentOf = (path) => JSON.parse(readFileSync(path, 'utf8'))

/** Starts a change, and stops between its read and its write. A `null` value unsets the key. */
const slowEdit = (x, library, path, key, value) =>
  x[library].mutate(path, async (env) => {
    if (value === null) delete env[key]
    else env[key] = value
    x.say('read')
    await x.hear('write')
  })

/** Says 'underway' once it has either finished or begun to wait. */
async function quickEdit(x, library, path, key, value) {
  const edit = (env) => {
    if (value === null) delete env[key]
    else env[key] = value
  }
  await x[library].mutate(path, edit, { lock: { onWait: () => x.say('underway') } })
  x.say('underway')
}

/** The second edit begins while the first is between its read and its write. */
async function overlap(library, path, first, second) {
  const [a, b] = await actors(2)
  const slow = a.run(slowEdit, library, path, ...first)
  await a.heard('read')
  const quick = b.run(quickEdit, library, path, ...second)
  await b.heard('underway')
  a.tell('write')
  await Promise.all([slow, quick])
  return contentOf(path)
}

describe('set against set', () => {
  const race = (library) => overlap(library, fileWith('{}'), ['A', '1'], ['B', '2'])
  test('keeps both keys', async () => expect(await race('json')).toEqual({ A: '1', B: '2' }))
  test('control: loses one', async () => expect(await race('naive')).toEqual({ A: '1' }))
})

describe('unset against set', () => {
  const race = (library) => overlap(library, fileWith('{"SECRET":"s"}'), ['A', '1'], ['SECRET', null])
  test('leaves the secret removed', async () => expect(await race('json')).toEqual({ A: '1' }))
  test('control: brings it back', async () => expect(await race('naive')).toEqual({ SECRET: 's', A: '1' }))
})

describe('set, set and unset in one Promise.all', () => {
  const edits = [
    (env) => void Object.assign(env, { A: '1' }),
    (env) => void Object.assign(env, { B: '2' }),
    (env) => void delete env.SECRET,
  ]

  test('all take effect', async () => {
    const path = fileWith('{"SECRET":"s"}')
    await Promise.all(edits.map((edit) => mutate(path, edit)))
    expect(contentOf(path)).toEqual({ A: '1', B: '2' })
  })

  test('control: one does', async () => {
    const path = fileWith('{"SECRET":"s"}')
    const writers = []
    const allHaveRead = () =>
      new Promise((resolve) => {
        if (writers.push(resolve) === edits.length) for (const write of writers) write()
      })
    await Promise.all(edits.map((edit) => naive.mutate(path, (env) => allHaveRead().then(() => edit(env)))))
    expect([{ SECRET: 's', A: '1' }, { SECRET: 's', B: '2' }, {}]).toContainEqual(contentOf(path))
  })
})

describe('8 processes x 100 increments', () => {
  async function count(library, methodOf = () => 'mutate') {
    const path = fileWith('{"count":0}')
    chmodSync(path, 0o600)
    const increments = async (x, library, method, path) => {
      for (let i = 0; i < 100; i++) await x[library][method](path, (document) => void document.count++)
    }
    await Promise.all((await actors(8)).map((each, i) => each.run(increments, library, methodOf(i), path)))
    return path
  }

  test.each([
    ['async', () => 'mutate'],
    ['sync', () => 'mutateSync'],
    ['mixed', (i) => (i % 2 ? 'mutate' : 'mutateSync')],
  ])('%s callers lose none, and leave nothing behind', async (_, methodOf) => {
    const path = await count('json', methodOf)
    expect(contentOf(path)).toEqual({ count: 800 })
    expect(readdirSync(join(path, '..'))).toEqual(['doc.json'])
    if (process.platform !== 'win32') expect(statSync(path).mode & 0o777).toBe(0o600)
  })

  test('control: loses some', async () => expect(contentOf(await count('naive')).count).toBeLessThan(800))
})

describe('a lock deleted under a running transaction', () => {
  test('fails that transaction, and keeps the one that got in', async () => {
    const path = fileWith('{}')
    const [a, b] = await actors(2)
    const slow = a.run(slowEdit, 'json', path, 'A', '1')
    await a.heard('read')
    rmSync(`${path}.lock`)
    await b.run(quickEdit, 'json', path, 'B', '2')
    a.tell('write')
    const error = await failure(slow)
    expect(error).toMatchObject({ code: 'ELOCKLOST' })
    expect(error.committed).toBeUndefined()
    expect(contentOf(path)).toEqual({ B: '2' })
    expect(readdirSync(join(path, '..'))).toEqual(['doc.json'])
  })

  test.each([
    ['a write', 'next'],
    ['a deletion', null],
  ])('fences %s that is frozen just before its rename', async (_, next) => {
    const path = fileWith('{}')
    const a = await actor()
    const frozen = a.run(
      (x, path, next) => {
        x.intercept(({ name }, proceed) => {
          if (name === 'rename') {
            x.say('frozen')
            x.freeze()
          }
          return proceed()
        })
        x.file.transformFileSync(path, (_, context) => next ?? context.remove())
      },
      path,
      next,
    )
    await a.heard('frozen')
    rmSync(`${path}.lock`)
    await mutate(path, () => ({ B: '2' }))
    a.thaw()
    expect(await failure(frozen)).toMatchObject({ code: 'ELOCKLOST' })
    expect(contentOf(path)).toEqual({ B: '2' })
  })

  test('control: a lock around a plain rename acknowledges both, and loses one', async () => {
    const path = fileWith('{}')
    const [a, b] = await actors(2)
    const lock = (x, path) => x.naive.acquire(path).then(() => {})
    await a.run(lock, path)
    const slow = a.run(slowEdit, 'naive', path, 'A', '1')
    await a.heard('read')
    rmSync(`${path}.lock`)
    await b.run(lock, path)
    await b.run(quickEdit, 'naive', path, 'B', '2')
    a.tell('write')
    await slow
    expect(contentOf(path)).toEqual({ A: '1' })
  })
})
