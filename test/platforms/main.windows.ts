// What is particular to Windows. It runs under Wine, with windows.cjs preloaded, or on Windows itself.
import { execSync, spawnSync } from 'node:child_process'
import { cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import { writeFile } from '@x/atomic-file'
import { read } from '@x/atomic-json'
import { inspect, tryAcquire, withLockSync } from '@x/lock'
import { race } from '@x/lock/testing'
import { describe, expect, test } from 'vitest'
import { actor, actors, failure } from '../support/actor.js'
import { hold, newTarget, release, tryHold } from '../support/locking.js'
import { scratch } from '../support/scratch.js'

const left = (target) => readdirSync(dirname(target))
const use = (x, changes) => x.usePlatform('win32', changes)
const increment = (x, target) => x.json.mutate(target, (data) => void data.n++, { initial: { n: 0 } })

async function freeze(each) {
  each.run((x) => [x.say('frozen'), x.freeze()])
  await each.heard('frozen')
}

async function storm(isNaive) {
  const target = newTarget()
  writeFileSync(target, '[]')
  const write = async (x, target, name, isNaive) => {
    for (let i = 0; ; i++) {
      const change = (all) => void all.push(`${name}.${i}`)
      if (isNaive)
        await x.file.writeFile(target, JSON.stringify([...(await x.json.read(target)), `${name}.${i}`]))
      else await (i % 2 ? x.json.mutate : x.json.mutateSync)(target, change)
      x.say('done', `${name}.${i}`)
    }
  }
  const look = async (x, target) => {
    for (let seen = 0; ; await new Promise((resolve) => globalThis.setTimeout(resolve, 1))) {
      const { length } = await x.json.read(target)
      if (length < seen) throw new Error('went back')
      seen = length
    }
  }
  const [acknowledged, errors] = [[], []]
  const note = (error) => error.code === 'DIED' || errors.push(error.message)
  const readers = await actors(2)
  for (const each of readers) each.run(look, target).catch(note)
  async function lane(name) {
    for (let life = 0; life < 3; life++) {
      const writer = await actor()
      const writing = writer.run(write, target, `${name}${life}`, isNaive).catch(note)
      for (let i = 0; i < 8; i++) acknowledged.push(await Promise.race([writer.heard('done'), writing]))
      await setTimeout(life * 7)
      await writer.kill()
    }
  }
  await Promise.all(['a', 'b', 'c', 'd'].map(lane))
  await Promise.all(readers.map((each) => each.kill()))
  return { acknowledged, errors, stored: await read(target) }
}

test('a storm with kills and busy readers loses no acknowledged update, and tears no read', async () => {
  const { acknowledged, errors, stored } = await storm(false)
  expect(errors).toEqual([])
  expect(stored).toEqual(expect.arrayContaining(acknowledged))
  expect(new Set(stored).size).toBe(stored.length)
})

test('control: the same storm loses some with a read and then a write', async () => {
  const { acknowledged, stored } = await storm(true)
  const lost = acknowledged.filter((each) => typeof each === 'string' && !stored.includes(each))
  expect(lost).not.toEqual([])
})

test("mutates that meet a dead holder all succeed, though its files' deletion is pending", async () => {
  const target = newTarget()
  const all = await actors(4)
  for (let round = 0; round < 5; round++) {
    const victim = await actor()
    victim.run((x, target) => x.file.transformFileSync(target, () => [x.say('in'), x.freeze()]), target)
    await victim.heard('in')
    await victim.kill()
    await Promise.all(all.map((each) => each.run(increment, target)))
  }
  expect(await read(target)).toEqual({ n: 20 })
})

test('a permit that was given back is no reason to give up, though it is still listed', async () => {
  const target = newTarget()
  const [holder, rival] = await actors(2)
  await holder.run(hold, target, { permits: 1 })
  await rival.run((x, side) => {
    const entry = x.fs.readdirSync(side).find((name) => name.startsWith('permit'))
    const scanner = x.fs.openSync(`${side}/${entry}`, 'r')
    let bids = 0
    x.intercept(({ name, args, path }, proceed) => {
      // The scanner lets go only once a first bid has met the entry, and has been withdrawn and made again.
      if (name === 'open' && args[1] === 'wx' && path.includes('permit.') && ++bids === 2)
        x.fs.closeSync(scanner)
      return proceed()
    })
  }, `${target}.lock.d`)
  await holder.run(release)
  expect(await rival.run(tryHold, target, { permits: 1 })).toBe(true)
})

test("a killed writer's temporary file goes at the next write", async () => {
  const [target, victim] = [newTarget(), await actor()]
  victim.run((x, target) => {
    function* pieces() {
      yield [x.say('in'), x.freeze()].join()
    }
    x.file.writeFileSync(target, pieces())
  }, target)
  await victim.heard('in')
  await victim.kill()
  await writeFile(target, 'next')
  expect(left(target)).toEqual(['data'])
})

function command(name, ...args) {
  const program = join(import.meta.dirname, `../../packages/${name.replace('x-', '')}/bin/${name}.js`)
  // A path that is taken for a relative one must not land in the checkout, and Vitest cannot end this wait.
  const options = { encoding: 'utf8', cwd: scratch(), timeout: 240_000 }
  const { status, stdout, stderr } = spawnSync(process.execPath, [program, ...args], options)
  expect({ status, stderr }, stdout).toEqual({ status: 0, stderr: '' })
  return stdout.trim()
}

test('doctor finds that the backends exclude, recover and lose nothing', () => {
  const { backends } = JSON.parse(command('x-lock', 'doctor', scratch(), '--json'))
  const working = backends.filter(({ available }) => available).map(({ backend }) => backend)
  expect(working).toEqual(expect.arrayContaining(['lockfile', 'fcntl', 'advisory']))
})

test('a racer can be killed, and a pause is refused', async () => {
  const { killed } = await race({
    module: join(import.meta.dirname, '../lock/testing/fixtures/racer.js'),
    processes: 1,
    data: { act: 'steps' },
    async during([racer]) {
      await racer.reached('one')
      expect(() => racer.pause()).toThrow(expect.objectContaining({ code: 'ENOTSUP' }))
      await racer.kill()
    },
  })
  expect(killed).toHaveLength(1)
})

test('the commands work', () => {
  const target = newTarget()
  command('atomic-json', 'set', target, 'a', 'b')
  expect(command('atomic-json', 'get', target, 'a')).toContain('b')
  const isLocked = ['-p', 'fs.existsSync(process.argv[1])', `${target}.lock`]
  expect(command('x-lock', 'run', target, '--', process.execPath, ...isLocked)).toBe('true')
  expect(left(target)).toEqual(['data'])
})

describe.each(['exclusive', 'shared'])('a blocked %s holder', (mode) => {
  async function blocked() {
    const [target, holder] = [newTarget(), await actor()]
    await holder.run(hold, target, { mode, lease: 100 })
    await freeze(holder)
    await setTimeout(150)
    return { target, holder }
  }

  test('is not robbed after its lease, is shown by inspect, and is replaced once killed', async () => {
    const { target, holder } = await blocked()
    expect(await tryAcquire(target)).toBeNull()
    expect((await inspect(target)).holders).toMatchObject([{ pid: holder.pid, mode }])
    await holder.kill()
    await (await tryAcquire(target)).release()
  })

  test('control: is taken for gone if the system is not asked', async () => {
    const [{ target }, rival] = await Promise.all([blocked(), actor()])
    await rival.run(use, { isHeld: undefined })
    expect((await rival.run((x, target) => x.lock.inspect(target), target)).holders).toEqual([])
  })

  test('holds nothing in a copy of the directory', async () => {
    const [target, holder, copy] = [newTarget(), await actor(), scratch()]
    await holder.run(hold, target, { mode })
    cpSync(dirname(target), copy, { recursive: true })
    await (await tryAcquire(join(copy, 'data'))).release()
  })
})

describe('a sweep that crosses a rename', () => {
  /** The writer's rename has opened its source when the sweep comes, and both then act on their handles. */
  async function crossed(weaken) {
    const target = newTarget()
    writeFileSync(target, 'old')
    const [writer, sweeper] = await actors(2)
    const writing = writer.run((x, target) => {
      x.intercept(({ name, args }, proceed) => {
        if (name !== 'rename') return proceed()
        const handle = x.fs.openSync(args[0], 'r')
        x.say('opened', args[0])
        x.freeze()
        x.fs.closeSync(handle)
        return proceed()
      })
      x.file.transformFileSync(target, () => 'new', { lock: { lockPath: `${target}.other` } })
    }, target)
    const staged = await writer.heard('opened')
    if (weaken) await sweeper.run(weaken)
    const sweeping = sweeper.run(
      (x, target, staged) => {
        x.intercept(({ name, path }, proceed) => {
          if (path !== staged || (name !== 'unlink' && name !== 'open')) return proceed()
          if (name === 'open') {
            try {
              return proceed()
            } catch (error) {
              // Wine lets a file that is being deleted be renamed, so the next try must not overlap the rename.
              if (error.code === 'EBUSY') {
                x.say('crossed')
                x.freeze()
              }
              throw error
            }
          }
          x.say('crossed')
          x.freeze()
          x.fs.unlinkSync(target)
        })
        x.file.transformFileSync(target, () => undefined)
      },
      target,
      staged,
    )
    await sweeper.heard('crossed')
    writer.thaw()
    const isAcknowledged = await writing.then(() => true).catch(() => false)
    sweeper.thaw()
    await sweeping
    return { isAcknowledged, text: left(target).includes('data') && readFileSync(target, 'utf8') }
  }

  test('either stops the writer or leaves its file', async () => {
    const { isAcknowledged, text } = await crossed()
    expect(text).toBe(isAcknowledged ? 'new' : 'old')
  })

  test('control: a plain unlink deletes the file that was acknowledged', async () => {
    const plainly = (x) => x.usePlatform('win32', { evict: (io, path) => io.unlink(path) })
    expect(await crossed(plainly)).toEqual({ isAcknowledged: true, text: false })
  })
})

describe('a scanner that is in the way of every first try', () => {
  const scan = (x, code) => {
    const met = new Set()
    x.intercept(({ name, path }, proceed) => {
      const call = `${name} ${path}`
      if (!/^(open|mkdir|readdir|rename|unlink|rmdir)$/.test(name) || met.delete(call)) return proceed()
      met.add(call)
      throw Object.assign(new Error(`${code}: ${call}`), { code })
    })
  }

  test.each(['EPERM', 'EBUSY'])('with %s is waited out', async (code) => {
    const [target, writer] = [newTarget(), await actor()]
    await writer.run(scan, code)
    for (const _ of [1, 2]) await writer.run(increment, target)
    expect(await writer.run((x, target) => x.json.read(target), target)).toEqual({ n: 2 })
    expect(left(target)).toEqual(['data'])
  })

  test('control: fails the call if no error is taken to pass', async () => {
    const writer = await actor()
    await writer.run((x) => x.usePlatform('win32', { isPassing: () => false }))
    await writer.run(scan, 'EBUSY')
    expect(await failure(writer.run(increment, newTarget()))).toMatchObject({ code: 'EBUSY' })
  })
})

test('control: no lock can be taken if devices are compared', async () => {
  const writer = await actor()
  await writer.run(use, { hasStableDevices: true })
  const attempt = async (x, target) => (await x.lock.tryAcquire(target)) !== null
  expect(await writer.run(attempt, newTarget()).catch(() => false)).toBe(false)
})

test('a volume whose real paths the system cannot give works', async () => {
  const [target, writer] = [newTarget(), await actor()]
  await writer.run((x) => {
    const refuse = () => {
      throw Object.assign(new Error('EISDIR'), { code: 'EISDIR' })
    }
    x.fs.realpathSync.native = refuse
    x.fs.promises.realpath = refuse
  })
  await writer.run(increment, target)
  await writer.run((x, target) => x.json.mutateSync(target, (data) => void data.n++), target)
  expect(await read(target)).toEqual({ n: 2 })
})

test('case, a short name and the \\\\?\\ prefix all spell one lock', () => {
  const directory = scratch()
  const target = join(directory, 'LongFileName.json')
  writeFileSync(target, '')
  const [short] = /\S+~\S+/.exec(
    execSync('dir /x', { cwd: directory, encoding: 'utf8' }).split('<DIR>').at(-1),
  )
  for (const spelling of [target.toUpperCase(), join(directory, short), `\\\\?\\${target}`]) {
    const nested = () => withLockSync(target, () => withLockSync(spelling, () => {}, { timeout: 100 }))
    expect(nested, spelling).toThrow(expect.objectContaining({ code: 'EDEADLK' }))
  }
})

test('a release wakes the first waiter by an event', async () => {
  const target = newTarget()
  const [holder, waiter] = await actors(2)
  await holder.run(hold, target)
  await waiter.run((x) => {
    const { watch } = x.fs
    x.fs.watch = (path, listener) => watch(path, (...event) => [x.say('event', path), listener(...event)])
  })
  const waited = waiter.run(hold, target)
  await waiter.heard('waiting')
  await holder.run(release)
  expect(await waiter.heard('event')).toBe(`${target}.lock`)
  await waited
})
