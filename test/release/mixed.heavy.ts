// What the last release holds or leaves on disk means the same here, and the other way round.
import { execFileSync, spawnSync } from 'node:child_process'
import fs from 'node:fs'
import { createRequire } from 'node:module'
import { join } from 'node:path'
import { describe, expect } from 'vitest'
import { actor } from '../support/actor.js'
import { installable, posix, program } from '../support/needs.js'
import { scratch } from '../support/scratch.js'
import { BOTH_WAYS, releaseTest, version } from './versions.js'

function npmPackage(name) {
  const found = createRequire(import.meta.url).resolve.paths(name)
  return installable(
    name,
    found.some((dir) => fs.existsSync(join(dir, name))),
    'npm run build',
  )
}

const BACKENDS = {
  lockfile: { needs: [], requests: [{}, { mode: 'shared' }, { permits: 1 }] },
  flock: { needs: [npmPackage('fs-ext')], requests: [{}, { mode: 'shared' }] },
  fcntl: { needs: [], requests: [{}, { mode: 'shared' }] },
  advisory: { needs: [], requests: [{}] },
}

/** Runs in an actor. */
async function holdAll(_, anchor, name, requests) {
  const load = process.getBuiltinModule('node:module').createRequire(anchor)
  const backend = load(`@x/lock/${name}`)[name]()
  globalThis.held = await Promise.all(
    requests.map(({ file, options }) =>
      load('@x/lock').acquire(file, { ...options, backend, label: 'first' }),
    ),
  )
}

describe.each(BOTH_WAYS)('%s, then %s', (first, second) => {
  for (const [name, { needs, requests }] of Object.entries(BACKENDS)) {
    releaseTest(posix, ...needs)(`${name}: a holder excludes and is seen, until it is killed`, async () => {
      const dir = scratch()
      const held = requests.map((options, index) => ({ file: join(dir, String(index)), options }))
      const holder = await actor()
      await holder.run(holdAll, version(first).anchor, name, held)

      const { acquire, inspect, tryAcquire } = version(second).load('lock')
      const backend = version(second).load(`lock/${name}`)[name]()
      for (const { file, options } of held) {
        expect(await tryAcquire(file, { backend })).toBeNull()
        expect((await inspect(file, { backend })).holders).toMatchObject([
          { pid: holder.pid, label: 'first' },
        ])
        const alike = await tryAcquire(file, { ...options, backend })
        expect(alike !== null).toBe(options.mode === 'shared')
        await alike?.release()
      }
      await holder.kill()
      // Shorter than any lease, so the death must have been seen.
      for (const { file } of held) await (await acquire(file, { backend, timeout: 4000 })).release()
    })
  }

  releaseTest(posix)('a transaction that is killed at any step is finished or undone', () => {
    const { transactionSync } = version(second).load('atomic-json')
    const program = join(version(first).dir, 'test/fixtures/json/die-at.js')
    const outcomes = []
    // Every other step, to keep this quick. The storm falls on the rest.
    for (let step = 1, killed = true; killed; step += 2) {
      const dir = scratch()
      const files = ['a.json', 'b.json'].map((name) => join(dir, name))
      for (const file of files) fs.writeFileSync(file, '{"version":1}')
      const { signal, stderr } = spawnSync(process.execPath, [program, 'sync', step, ...files])
      expect(String(stderr)).toBe('')
      killed = signal === 'SIGKILL'
      transactionSync(files, ([a, b]) => {
        expect(a).toEqual(b)
        if (killed) outcomes.push(a.version)
      })
    }
    expect(outcomes.join('')).toMatch(/^1+2+$/)
  })

  releaseTest(posix)(
    'a paused transaction that the other finishes and builds on is acknowledged',
    async () => {
      const dir = scratch()
      const files = ['a.json', 'b.json'].map((name) => join(dir, name))
      for (const file of files) fs.writeFileSync(file, '{"n":0}')
      const paused = await actor()
      const result = paused.run(
        (x, anchor, files) => {
          x.intercept(({ name, args }, proceed) => {
            const result = proceed()
            if (name !== 'rename' || !args[1].includes('committed')) return result
            x.say('committed')
            x.freeze()
          })
          const { transactionSync } = process.getBuiltinModule('node:module').createRequire(anchor)(
            '@x/atomic-json',
          )
          transactionSync(files, (documents) => documents.forEach((each) => void each.n++))
        },
        version(first).anchor,
        files,
      )
      await Promise.race([paused.heard('committed'), result])
      for (const file of files) fs.rmSync(`${file}.lock`)
      version(second)
        .load('atomic-json')
        .transactionSync(files, (documents) => documents.forEach((each) => void each.n++))
      paused.thaw()
      // The loss of the lock may be reported, but not a doubt about the change.
      await result.catch((error) => expect(error).toMatchObject({ code: 'ELOCKLOST', committed: true }))
      expect(files.map((file) => fs.readFileSync(file, 'utf8'))).toEqual(['{"n":2}', '{"n":2}'])
      expect(fs.readdirSync(dir).sort()).toEqual(['a.json', 'b.json'])
    },
  )

  releaseTest(posix)('a release is found, kept while it is pinned, and then removed', async () => {
    const [one, other] = [first, second].map((name) => version(name).load('atomic-file'))
    const root = scratch()
    const publish = (from, text) =>
      from.publishDirectory(root, (dir) => fs.writeFileSync(join(dir, 'v'), text))
    const { path } = await publish(one, '1')
    await (await other.pinDirectory(root)).release()
    const pin = await one.pinDirectory(root)
    await publish(other, '2')
    expect(fs.readFileSync(join(pin.path, 'v'), 'utf8')).toBe('1')
    await pin.release()
    await publish(other, '3')
    expect([fs.existsSync(path), fs.readFileSync(join(root, 'current/v'), 'utf8')]).toEqual([false, '3'])
  })
})

for (const shell of ['bash', 'zsh', 'sh']) {
  releaseTest(posix, program(shell))(`${shell}: the release's snapshot and terminal open here`, () => {
    const [old, current] = ['old', 'current'].map((name) => version(name).load('shell-atomic'))
    const home = scratch()
    const env = { PATH: process.env.PATH, HOME: home }
    const run = (input) => execFileSync(shell, { input, env, cwd: home, encoding: 'utf8' })

    const path = join(home, 'snapshot')
    run(`export A='it is'\n${old.captureScript({ shell, path })}`)
    expect(run(`${current.restoreScript({ shell, path })}\necho "$A"`)).toBe('it is\n')

    const [before, after] = [old, current].map((from) =>
      from.terminalScripts({ shell, dir: join(home, 't') }),
    )
    run(`export A=1\n${before.init()}`)
    // Enough changes for a checkpoint, and one after it.
    for (let n = 0; n < 17; n++) run(before.wrap(`export N=${n}; cd /`))
    run(after.init())
    expect(run(after.wrap('echo "$A $N $PWD"; export B=2; unset A'))).toBe('1 16 /\n')
    expect(run(before.wrap('echo "$A/$B"; export C=3'))).toBe('/2\n')
    expect(run(`t/run -- 'echo "$B$C"'`)).toBe('23\n')
    run(after.dispose())
    expect(fs.readdirSync(home)).toEqual(['snapshot'])
  })
}
