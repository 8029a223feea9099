import { spawnSync } from 'node:child_process'
import { once } from 'node:events'
import {
  chmodSync,
  chownSync,
  readdirSync,
  readFileSync,
  renameSync,
  statSync,
  unlinkSync,
  writeFileSync,
} from 'node:fs'
import { hostname } from 'node:os'
import { Worker } from 'node:worker_threads'
import { acquire, acquireSync, inspect, inspectSync, tryAcquire, withLock, withLockSync } from '@x/lock'
import { describe, expect } from 'vitest'
import { actor, failure } from '../../support/actor.js'
import { neverPoll } from '../../support/locking.js'
import { procfs, program, root, testWith } from '../../support/needs.js'
import { factories, holder, holding, needs, place, script } from './support.js'

const LOCKF = `import fcntl, sys
file = open(sys.argv[1], 'a+')
try: fcntl.lockf(file, (fcntl.LOCK_SH if sys.argv[2] == 'shared' else fcntl.LOCK_EX) | fcntl.LOCK_NB)
except OSError: sys.exit(9)
print('held', flush=True)
sys.stdin.read()`

/** Commands that hold the same kind of lock until their input ends, and exit with 9 if it is busy. */
const peers = {
  flock: (path, mode) => ['flock', '-nE9', `--${mode}`, path, '-c', 'echo held; cat'],
  fcntl: (path, mode) => ['python3', '-c', LOCKF, path, mode],
}
const MODES = ['exclusive', 'shared'] as const
const NOBODY = 65534

describe.each(['flock', 'fcntl'])('%s', (name) => {
  const backend = factories[name]()
  const check = (...more) => testWith(...needs[name], ...more)
  const peer = name === 'flock' ? program('flock', 'util-linux') : program('python3')
  const peerGets = (path, mode) => {
    const [command, ...args] = peers[name](path, mode)
    return { 0: true, 9: false }[spawnSync(command, args).status]
  }

  check(procfs, peer)(`keeps ${peer.what} out`, async () => {
    const { target, path } = place()
    for (const mode of MODES) {
      const lock = await acquire(target, { backend, mode })
      // Closing any descriptor of a file would drop a classic record lock.
      readFileSync(path)
      expect(MODES.map((theirs) => peerGets(path, theirs))).toEqual([false, mode === 'shared'])
      await lock.release()
      expect(peerGets(path, 'exclusive')).toBe(true)
    }
  })

  check(procfs)('a release wakes the first waiter by an event, though no file comes or goes', async () => {
    const [{ target }, waiter] = [place(), await actor()]
    await waiter.run(neverPoll)
    const lock = await acquire(target, { backend })
    const wait = async (x, target, name) => {
      const backend = x.require(`@x/lock/${name}`)[name]()
      await x.lock.acquire(target, { backend })
    }
    const served = waiter.run(wait, target, name)
    await waiter.heard('asleep')
    await lock.release()
    await served
    expect(await tryAcquire(target, { backend })).toBeNull()
  })

  check(procfs, peer)(`waits for ${peer.what}, and names it`, async () => {
    for (const theirs of MODES) {
      const { target, path } = place()
      const other = await holding(...peers[name](path, theirs))
      const holders = [{ mode: theirs, pid: other.pid, host: hostname() }]
      expect(await failure(acquire(target, { backend, timeout: 20 }))).toMatchObject({
        code: 'ELOCKTIMEOUT',
        holders,
      })
      const sharing = await tryAcquire(target, { backend, mode: 'shared' })
      expect(sharing !== null).toBe(theirs === 'shared')
      await sharing?.release()
      await (await acquire(target, { backend, onWait: other.release })).release()
    }
  })

  check(procfs, peer)('a downgrade admits sharers, no writer, and is not taken for a crash', async () => {
    const { target, path } = place()
    await using lock = await acquire(target, { backend, label: 'build' })
    await lock.downgrade()
    expect(MODES.map((theirs) => peerGets(path, theirs))).toEqual([false, true])
    expect((await inspect(target, { backend })).holders).toMatchObject([{ mode: 'shared', label: 'build' }])
    expect(await holder(name).call('take', target, { mode: 'shared' })).toBe(false)
  })

  check()('keeps one file, which is all that it leaves', async () => {
    const { dir, target, path } = place()
    expect(await inspect(target, { backend })).toMatchObject({ locked: false, holders: [] })
    expect(readdirSync(dir)).toEqual([])
    await withLock(target, () => {}, { backend, label: 'a long label, which the next record must cover' })
    const { ino } = statSync(path)
    const record = withLockSync(target, () => JSON.parse(readFileSync(path, 'utf8')), {
      backend,
      label: 'short',
    })
    expect(record).toMatchObject({ 'x-lock': 1, backend: name, state: 1, pid: process.pid, label: 'short' })
    await withLock(target, () => {}, { backend, mode: 'shared', label: 'noted' })
    expect([readdirSync(dir), statSync(path).ino]).toEqual([['data.lock'], ino])
  })

  check()("shows a holder's label, and says once that it was killed", async () => {
    for (const mode of MODES) {
      const { target } = place()
      const other = holder(name)
      const label = '\u0001'.repeat(1000)
      await other.call('take', target, { label })
      const named = { pid: other.pid, host: hostname(), mode: 'exclusive', label, since: expect.any(Date) }
      expect(inspectSync(target, { backend }).holders).toEqual([named])
      await other.kill()
      expect((await inspect(target, { backend })).locked).toBe(false)
      const recovered = () => withLock(target, (lock) => lock.recovered, { backend, mode })
      expect([await recovered(), await recovered()]).toEqual([true, false])
    }
  })

  check(procfs)('names a holder without a label, and never one that went before it', async () => {
    const { target } = place()
    const [killed, plain] = [holder(name), holder(name)]
    await killed.call('take', target, { label: 'earlier' })
    await killed.kill()
    await plain.call('take', target)
    const { holders } = await inspect(target, { backend })
    expect(holders).toMatchObject([{ pid: plain.pid, mode: 'exclusive' }])
    expect(holders[0]).not.toHaveProperty('label')
    await plain.kill()
    expect(await withLock(target, (lock) => lock.recovered, { backend })).toBe(name === 'fcntl')
  })

  check(procfs)("lists each sharer once, and clears a killed one's label", async () => {
    const { dir, target } = place()
    const [labelled, plain] = [holder(name), holder(name)]
    await labelled.call('take', target, { mode: 'shared', label: 'serve' })
    await plain.call('take', target, { mode: 'shared' })
    expect((await inspect(target, { backend })).holders).toMatchObject([
      { pid: labelled.pid, mode: 'shared', label: 'serve' },
      name === 'flock' ? { pid: plain.pid, mode: 'shared' } : { mode: 'shared' },
    ])
    await Promise.all([labelled.kill(), plain.kill()])
    await withLock(target, () => {}, { backend })
    expect(readdirSync(dir)).toEqual(['data.lock'])
  })

  check()('a deleted or replaced file is a loss, however it is found', async () => {
    const { target, path } = place()
    await expect(withLock(target, () => unlinkSync(path), { backend })).rejects.toMatchObject({
      code: 'ELOCKLOST',
    })

    const checked = acquireSync(target, { backend })
    renameSync(path, `${path}-old`)
    expect(() => checked.assertHeld()).toThrow('was removed or replaced')
    const watched = await acquire(target, { backend, mode: 'exclusive' })
    checked.release()
    expect(await holder(name).call('tryTake', target)).toBe(false)

    unlinkSync(path)
    await once(watched.signal, 'abort')
    expect(watched.signal.reason).toMatchObject({ code: 'ELOCKLOST', path })
    await watched.release()
  })

  check()('survives the emptying of its file, and does not write into data put there', async () => {
    const { target, path } = place()
    const other = holder(name)
    const emptied = async () => {
      writeFileSync(path, '')
      expect(await other.call('tryTake', target)).toBe(false)
    }
    const options = { backend, label: 'recorded' }
    await withLock(target, emptied, options)
    await withLock(target, () => writeFileSync(path, '# yarn lockfile v1\n'), options)
    expect(readFileSync(path, 'utf8')).toBe('# yarn lockfile v1\n')
  })

  check()('many waiters leave the thread pool free, and do not stop the process from exiting', async () => {
    const { dir } = place()
    const other = holder(name)
    const targets = Array.from({ length: 8 }, (_, index) => `${dir}/${index}`)
    await other.call('take', targets)
    const { status, stdout } = script(`
      import { acquire } from '@x/lock'
      import { ${name} } from '@x/lock/${name}'
      import { readdir } from 'node:fs/promises'
      const wait = (target) => new Promise((onWait) => acquire(target, { backend: ${name}(), onWait }))
      await Promise.all(${JSON.stringify(targets)}.map(wait))
      console.log((await readdir('.')).length > 0)
      process.exit(7)`)
    expect([status, stdout]).toEqual([7, 'true\n'])
  })

  check(root)("a run as root does not lock the directory's owner out, whatever its umask", async () => {
    const { dir, target, path } = place()
    chownSync(dir, NOBODY, NOBODY)
    const sudo = script(`
      import { acquire } from '@x/lock'
      import { ${name} } from '@x/lock/${name}'
      process.umask(0o277)
      await acquire(${JSON.stringify(target)}, { backend: ${name}(), label: 'sudo' })
      process.kill(process.pid, 'SIGKILL')`)
    expect(sudo.signal).toBe('SIGKILL')
    expect(statSync(path)).toMatchObject({ uid: NOBODY, gid: NOBODY, nlink: 1, mode: 0o100600 })
    const owner = holder(name)
    await owner.call('become', NOBODY, place().target)
    expect(await owner.call('take', target)).toBe(true)
    expect(readdirSync(dir)).toEqual(['data.lock'])
  })

  check(root, procfs)(
    'a file that the user may only read is locked as far as the kernel allows',
    async () => {
      const { dir, target, path } = place()
      chmodSync(dir, 0o755)
      writeFileSync(path, '', { mode: 0o644 })
      const user = holder(name)
      await user.call('become', NOBODY, place().target)
      await user.call('take', target, { mode: 'shared' })
      expect(await tryAcquire(target, { backend })).toBeNull()
      await user.call('release')
      const exclusive = await user.call('tryTake', target).catch((error) => error.code)
      expect(exclusive).toBe(name === 'flock' ? true : 'EACCES')
      writeFileSync(`${dir}/yarn.lock`, '# yarn lockfile v1\n', { mode: 0o644 })
      await expect(user.call('tryTake', `${dir}/yarn`)).rejects.toMatchObject({ code: 'ELOCKFOREIGN' })
    },
  )
})

const IN_WORKER = `
  const { parentPort, workerData: { lock, backend, name, target } } = require('node:worker_threads')
  Promise.all([import(lock), import(backend)])
    .then(([{ acquire }, module]) => acquire(target, { backend: module[name]() }))
    .then(() => parentPort.postMessage('held'), (error) => parentPort.postMessage(error.code + ' ' + error.message))
  setInterval(() => {}, 1000)`

async function inWorker(name, target) {
  const built = (file) => new URL(`../../../packages/lock/dist/${file}.js`, import.meta.url).href
  const workerData = { lock: built('index'), backend: built(name), name, target }
  const worker = new Worker(IN_WORKER, { eval: true, workerData })
  const [message] = await once(worker, 'message')
  return { worker, message }
}

testWith(...needs.flock)('flock is refused in a worker thread, and goes on working outside it', async () => {
  const { target } = place()
  const backend = factories.flock()
  await withLock(target, () => {}, { backend })
  const { worker, message } = await inWorker('flock', target)
  await worker.terminate()
  expect(message).toMatch(/^ELOCKBACKEND .*worker thread.*fcntl\(\)/)
  expect(await withLock(target, () => 'fine', { backend })).toBe('fine')
})

testWith(...needs.fcntl)(
  'fcntl excludes between threads, and a terminated worker frees its lock',
  async () => {
    const { target } = place()
    const backend = factories.fcntl()
    const { worker, message } = await inWorker('fcntl', target)
    const meanwhile = await tryAcquire(target, { backend })
    await worker.terminate()
    expect([message, meanwhile]).toEqual(['held', null])
    expect(await withLock(target, (lock) => lock.recovered, { backend })).toBe(true)
  },
)

testWith(
  procfs,
  program('flock', 'util-linux'),
  program('python3'),
)('control: the kernel itself lets a flock and a record lock be held together', async () => {
  const { path } = place()
  await holding(...peers.flock(path, 'exclusive'))
  const [command, ...args] = peers.fcntl(path, 'exclusive')
  expect(spawnSync(command, args).status).toBe(0)
})
