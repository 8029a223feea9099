// Commits that processes share.
import { readdirSync, rmSync, writeFileSync } from 'node:fs'
import { dirname } from 'node:path'
import { expect } from 'vitest'
import { actor, actors } from '../../support/actor.js'
import { add, lineUp, listIn, newList } from '../../support/group.js'
import { procfs, testWith } from '../../support/needs.js'

const test = testWith(procfs)
const adding = (writers, path, options?) => writers.map((writer, id) => [writer, add, path, id, options])

/** With its clock stopped, a member never loses patience or finds a group too old, however loaded the machine is. */
async function patient(count) {
  const all = await actors(count)
  const stopClock = (x) => {
    const now = process.uptime()
    process.uptime = () => now
    x.syncs = 0
    x.intercept(({ name, path, args }, proceed) => {
      if (name === 'fsync') x.syncs++
      const result = proceed()
      const isLog = name === 'read' && /\/reader\.[^/]*$/.test(path)
      const start = isLog && /^\n0 base \S+ \S+ /.exec(args[1].toString('latin1', 0, result))
      if (start) args[1].write(String(Date.now() + 50), start[0].length)
      return result
    })
  }
  await Promise.all(all.map((each) => each.run(stopClock)))
  return all
}

const syncsOf = (writers) => Promise.all(writers.map((writer) => writer.run((x) => x.syncs)))

for (const sync of [false, true]) {
  test(`a ${sync ? 'sync' : 'async'} writer leaves its syncs to the next, and is answered after them`, async () => {
    const [path, writers] = [newList(), await patient(2)]
    await writers[1].run((x) => {
      x.intercept(({ name, args }, proceed) => {
        if (name === 'fsync') [x.say('syncing'), x.freeze()]
        return name === 'fsync' ? x.fs.fsyncSync(args[0]) : proceed()
      })
    })
    const ends = await lineUp(path, adding(writers, path, { sync }))
    let isAnswered = false
    ends[0].then(() => {
      isAnswered = true
    })
    for (const visible of [[], [0, 1]]) {
      await writers[1].heard('syncing')
      if (!sync) await writers[0].run(() => {})
      expect([listIn(path), isAnswered]).toEqual([visible, false])
      writers[1].thaw()
    }
    expect(await Promise.all(ends)).toEqual([{ value: [0] }, { value: [0, 1] }])
    expect([(await syncsOf(writers))[0], readdirSync(dirname(path))]).toEqual([0, ['list.json']])
  })
}

test('writers of two files under one lockPath do not disturb each other', async () => {
  const [paths, writers] = [[newList(), newList()], await actors(4)]
  const lockPath = `${paths[0]}.both`
  const addMany = async (x, path, lockPath) => {
    for (let n = 0; n < 40; n++)
      await x.json.mutate(path, (list) => void list.push(n), { lock: { lockPath } })
  }
  await Promise.all(writers.map((writer, id) => writer.run(addMany, paths[id % 2], lockPath)))
  expect(paths.map((path) => listIn(path).length)).toEqual([80, 80])
})

test('control: writers with an option that bears on the commit each make their own', async () => {
  const [path, writers] = [newList(), await patient(2)]
  await Promise.all(await lineUp(path, adding(writers, path, { fsync: 'file' })))
  expect(await syncsOf(writers)).toEqual([1, 1])
})

test("a callback's failure is its own, and a change too large for a draft is committed after the group", async () => {
  const [path, writers] = [newList(), await patient(4)]
  await writers[1].run((x) => {
    x.during = () => JSON.parse('{')
  })
  const large = 'x'.repeat(100_000)
  const calls = adding(writers, path)
  calls[3][3] = large
  const ends = await Promise.all(await lineUp(path, calls))
  expect(ends.map(({ error }) => error?.message)).toEqual([
    undefined,
    expect.stringContaining('JSON'),
    undefined,
    undefined,
  ])
  expect([listIn(path), readdirSync(dirname(path))]).toEqual([[0, 2, large], ['list.json']])
})

/** Runs `meanwhile` while the second writer's callback blocks its thread. */
async function duringCallback(writers, path, meanwhile) {
  await writers[1].run((x) => {
    x.during = () => [x.say('called'), x.freeze()]
  })
  const ends = await lineUp(path, adding(writers, path))
  await writers[1].heard('called')
  await meanwhile(ends)
  writers[1].thaw()
  return Promise.all(ends)
}

test('nobody waits for a slow callback', async () => {
  const path = newList()
  const ends = await duringCallback(await actors(2), path, async ([first]) => {
    expect([await first, listIn(path)]).toEqual([{ value: [0] }, [0]])
  })
  expect([ends[1], readdirSync(dirname(path))]).toEqual([{ value: [0, 1] }, ['list.json']])
})

test('a member finishes when the next one dies', async () => {
  const [path, writers] = [newList(), await actors(2)]
  const [first] = await duringCallback(writers, path, () => writers[1].kill())
  expect([first, listIn(path)]).toEqual([{ value: [0] }, [0]])
})

test("an editor's save fails every member, and stands", async () => {
  const path = newList()
  const ends = await duringCallback(await patient(2), path, () => writeFileSync(path, '["saved"]'))
  expect(ends.map(({ error }) => [error.code, error.committed])).toEqual(
    Array(2).fill(['EFILECHANGED', undefined]),
  )
  expect([listIn(path), readdirSync(dirname(path))]).toEqual([['saved'], ['list.json']])
})

test('a writer that gets in because the lock was deleted is not overwritten', async () => {
  const [path, intruder] = [newList(), await actor()]
  const ends = await duringCallback(await patient(2), path, () => {
    for (const suffix of ['.lock', '.lock.d']) rmSync(path + suffix, { recursive: true })
    return intruder.run(add, path, 'in')
  })
  expect([ends.map(({ error }) => error.code), listIn(path)]).toEqual([
    ['EFILECHANGED', 'EFILECHANGED'],
    ['in'],
  ])
})

/** The second member does this in its turn, having been given the first one's draft. */
const MISDEEDS = {
  'blocks its event loop while it lands them': (x) => {
    x.fs.fsync = (_, done) => [x.freeze(), done()]
  },
  aborts: (x) => x.controller.abort(),
  'runs out of descriptors': (x) =>
    void x.intercept(({ name }, proceed) => {
      if (name === 'open') throw Object.assign(new Error('EMFILE'), { code: 'EMFILE' })
      return proceed()
    }),
  'touches the file': (x, path) => x.fs.utimesSync(path, new Date(), new Date()),
}

for (const [name, misdeed] of Object.entries(MISDEEDS)) {
  test(`a member's change is saved though the next ${name}`, async () => {
    const [path, [first, second]] = [newList(), await actors(2)]
    const misbehave = (x, path, misdeed) => {
      x.controller = new AbortController()
      const options = { signal: x.controller.signal, lock: { onWait: () => x.say('waiting') } }
      return x.json.mutate(
        path,
        (list) => void [list.push(1), new Function(`return ${misdeed}`)()(x, path)],
        options,
      )
    }
    const [end] = await lineUp(path, [
      [first, add, path, 0],
      [second, misbehave, path, String(misdeed)],
    ])
    expect([await end, listIn(path)[0]]).toEqual([{ value: [0] }, 0])
  })
}

/** Stops a writer just before it takes the lock that the one before it has freed. */
const freezeInTheGap = (x, path) => {
  const restore = x.intercept(({ name, path: opened }, proceed) => {
    if (name !== 'open' || opened !== `${path}.lock` || x.fs.existsSync(opened)) return proceed()
    restore()
    x.say('gap')
    x.freeze()
    return proceed()
  })
}

test('a sync call that is kept out by its own thread lands the group first', async () => {
  const [path, writers] = [newList(), await patient(2)]
  await writers[1].run(freezeInTheGap, path)
  const ends = await lineUp(path, adding(writers, path))
  await writers[1].heard('gap')
  await writers[1].kill()
  const read = (x, path) => x.lock.withLockSync(path, () => x.json.readSync(path))
  expect([await writers[0].run(read, path), await ends[0]]).toEqual([[0], { value: [0] }])
})

/** A program that reads and writes under `withLock` tries for the lock in the gap between two members. */
async function outsiderInTheGap(weakening) {
  const path = newList()
  const [first, second, outsider] = await patient(3)
  await second.run(freezeInTheGap, path)
  const ends = await lineUp(path, adding([first, second], path))
  await second.heard('gap')
  const entered = await outsider.run(
    async (x, path, weakening) => {
      // As one does that looked at the queue just before anyone was in it.
      const blindToTickets = ({ name }, proceed) =>
        name === 'readdir' ? proceed().filter((entry) => !entry.startsWith('ticket')) : proceed()
      x.intercept(blindToTickets, x.weakenings[weakening])
      const lock = await x.lock.tryAcquire(path)
      if (lock) await x.file.writeFile(path, JSON.stringify([...(await x.json.read(path)), 'outsider']))
      await lock?.release()
      return lock !== null
    },
    path,
    weakening,
  )
  second.thaw()
  return { entered, codes: (await Promise.all(ends)).map(({ error }) => error?.code), list: listIn(path) }
}

test('the guards keep other users of the lock out between two members', async () => {
  expect(await outsiderInTheGap('none')).toEqual({
    entered: false,
    codes: [undefined, undefined],
    list: [0, 1],
  })
})

test('control: one that is blind to it gets in, and the draft that it crossed is refused', async () => {
  const codes = ['EFILECHANGED', undefined]
  expect(await outsiderInTheGap('no look for readers')).toEqual({
    entered: true,
    codes,
    list: ['outsider', 1],
  })
})
