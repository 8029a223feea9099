import { spawn, spawnSync } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs'
import { dirname, join, resolve } from 'node:path'
import { createInterface } from 'node:readline'
import { acquire, inspect, tryAcquire } from '@x/lock'
import { describe, expect, onTestFinished, test } from 'vitest'
import { actor, actors, CONTAINER, until } from '../../support/actor.js'
import { hold, newTarget } from '../../support/locking.js'
import { namespaces, posix, procfs, program, root, testWith } from '../../support/needs.js'

const bin = resolve('packages/lock/bin/x-lock.js')
const xLock = (args, options) => spawnSync(process.execPath, [bin, ...args], { encoding: 'utf8', ...options })
const node = (script, ...args) => ['--', process.execPath, '-e', script, '--', ...args]

/** Starts x-lock as the leader of a process group, which is killed when the test ends. */
function start(args) {
  const child = spawn(process.execPath, [bin, ...args], { detached: true })
  const closed = once(child, 'close')
  let open = true
  closed.then(() => (open = false))
  onTestFinished(() => void (open && process.kill(-child.pid, 'SIGKILL')))
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]()
  return { child, closed, line: async () => (await lines.next()).value }
}

/** Prints each signal that it gets, and ends on SIGTERM. */
const LISTENER = `for (const s of ['SIGINT', 'SIGUSR1', 'SIGHUP']) process.on(s, () => console.log(s))
  process.on('SIGTERM', () => process.exit(9)); setInterval(() => {}, 1e6); console.log(process.pid)`

describe('the build guard', () => {
  async function guarded(guard) {
    const dist = newTarget()
    mkdirSync(dist)
    writeFileSync(join(dist, 'worker.js'), 'old')
    const runtimes = await actors(2)
    await Promise.all(
      runtimes.map((each, i) => each.run(hold, dist, { mode: 'shared', label: `server ${i}` })),
    )
    const build = () => guard(dist, node(`fs.writeFileSync(process.argv[1], 'new')`, join(dist, 'worker.js')))
    return { dist, runtimes, build, built: () => readFileSync(join(dist, 'worker.js'), 'utf8') }
  }

  test('refuses a build under two runtimes, names both, and runs it once they are killed', async () => {
    const { dist, runtimes, build, built } = await guarded((dist, command) =>
      xLock(['run', dist, '--timeout', '0', ...command]),
    )
    // A holder adds its socket in its own time.
    const listing = () =>
      readdirSync(dirname(dist), { recursive: true }).filter((name) => !/socket\./.test(name))
    const before = listing()
    const refused = build()
    expect(refused.status).toBe(75)
    for (const [i, { pid }] of runtimes.entries())
      expect(refused.stderr).toMatch(new RegExp(`pid ${pid} on [^(]*\\("server ${i}", shared`))
    expect(built()).toBe('old')
    expect(listing()).toEqual(before)

    await Promise.all(runtimes.map((each) => each.kill()))
    expect(build().status).toBe(0)
    expect(built()).toBe('new')
    expect(readdirSync(dirname(dist))).toEqual(['data'])
  })

  test('control: unguarded, the build rewrites their files', async () => {
    const { build, built } = await guarded((_, [, command, ...args]) => spawnSync(command, args))
    build()
    expect(built()).toBe('new')
  })
})

describe('run', () => {
  test('passes on the streams, the arguments as text, and the exit status', () => {
    const words = ['$(true)', '--timeout', '--', "it's", '']
    const script = `console.log(fs.readFileSync(0, 'utf8')); console.error(JSON.stringify(process.argv.slice(1))); process.exit(42)`
    expect(xLock(['run', newTarget(), ...node(script, ...words)], { input: 'in' })).toMatchObject({
      stdout: 'in\n',
      stderr: `${JSON.stringify(words)}\n`,
      status: 42,
    })
  })

  testWith(posix)(
    "exits as a shell does for a command that is missing, can't run, or dies of a signal",
    () => {
      const target = newTarget()
      expect(xLock(['run', target, '--', 'no-such-command']).status).toBe(127)
      expect(xLock(['run', target, '--', dirname(target)]).status).toBe(126)
      expect(xLock(['run', target, '--', join(bin, 'under-a-file')]).status).toBe(126)
      expect(xLock(['run', target, '--', 'sh', '-c', 'kill -TERM $$']).status).toBe(143)
      expect(xLock(['run', target, '--', 'sh', '-c', 'kill -INT $$']).signal).toBe('SIGINT')
      expect(readdirSync(dirname(target))).toEqual([])
    },
  )

  /** Root searches any directory, unless it gives that right up. */
  const unprivileged = root.present ? ['setpriv', '--bounding-set=-dac_override,-dac_read_search'] : []
  const needs = root.present ? [posix, program('setpriv', 'util-linux')] : [posix]

  for (const [entry, make] of Object.entries({
    'a closed directory': (path) => mkdirSync(path, 0o600),
    'a file': (path) => writeFileSync(path, ''),
    'a loop of links': (path) => symlinkSync(path, path),
  })) {
    testWith(...needs)(`tells a missing command from one that can't run when PATH ends in ${entry}`, () => {
      const target = newTarget()
      const [dir, unusable] = [dirname(target), `${target}-entry`]
      make(unusable)
      writeFileSync(join(dir, 'not-executable'), '')
      const [first, ...rest] = [...unprivileged, 'env', `PATH=${dir}:${unusable}`, process.execPath, bin]
      const run = (command) => spawnSync(first, [...rest, 'run', target, '--', command], { encoding: 'utf8' })
      expect(run('absent')).toMatchObject({ status: 127, stderr: 'x-lock: absent: command not found\n' })
      expect(run('not-executable').status).toBe(126)
    })
  }

  testWith(posix)(
    'passes on each signal once, whether it is sent to the wrapper or to its group',
    async () => {
      const { child, closed, line } = start(['run', newTarget(), ...node(LISTENER)])
      await line()
      child.kill('SIGUSR1')
      expect(await line()).toBe('SIGUSR1')
      process.kill(-child.pid, 'SIGINT')
      expect(await line()).toBe('SIGINT')
      child.kill('SIGHUP')
      expect(await line()).toBe('SIGHUP')
      child.kill('SIGTERM')
      expect(await closed).toEqual([9, null])
    },
  )

  testWith(posix)('keeps the lock as long as the command runs, though the wrapper is killed', async () => {
    const target = newTarget()
    const { child, closed, line } = start(['run', target, '--label', 'build', ...node(LISTENER)])
    const pid = Number(await line())
    child.kill('SIGKILL')
    await once(child, 'exit')
    expect(await tryAcquire(target)).toBeNull()
    expect((await inspect(target)).holders).toMatchObject([{ label: 'build' }])
    process.kill(pid, 'SIGTERM')
    await closed
    expect(readdirSync(dirname(target))).toEqual([])
  })

  testWith(posix)('does not leave the command running once the lock has gone', async () => {
    const target = newTarget()
    const killed = start(['run', target, ...node(LISTENER)])
    await killed.line()
    process.kill((await inspect(target)).holders[0].pid, 'SIGKILL')
    expect(await killed.closed).toEqual([74, null])

    const robbed = start(['run', target, ...node(LISTENER)])
    await robbed.line()
    spawnSync('rm', ['-f', `${target}.lock`])
    expect(await robbed.closed).toEqual([74, null])
  })

  for (const signal of ['SIGTERM', 'SIGKILL']) {
    testWith(posix)(`never starts the command after a ${signal} while it waits`, async () => {
      const target = newTarget()
      const lock = await acquire(target)
      const { child, closed, line } = start(['run', target, ...node(LISTENER)])
      await until(() => existsSync(`${target}.lock.d`))
      child.kill(signal)
      await closed
      expect(await line()).toBeUndefined()
      await lock.release()
      expect(readdirSync(dirname(target))).toEqual([])
    })
  }

  testWith(procfs, program('script', 'bsdutils'))(
    'says whom it waits for on a terminal, and only there',
    async () => {
      const target = newTarget()
      await using _ = await acquire(target, { label: 'tests' })
      const env = { ...process.env, SHELL: '/bin/sh', NODE: process.execPath, BIN: bin, TARGET: target }
      const { stdout } = spawnSync(
        'script',
        ['-qc', '"$NODE" "$BIN" run "$TARGET" --timeout 500 -- true', '/dev/null'],
        { encoding: 'utf8', env },
      )
      expect(stdout).toContain(`waiting for ${target}, held by pid ${process.pid}`)
      expect(xLock(['run', target, '--timeout', '50', '--', 'true']).stderr).not.toContain('waiting')
    },
  )

  test('takes options before the word run too', () => {
    expect(xLock(['--timeout', '0', 'run', newTarget(), ...node('process.exit(3)')]).status).toBe(3)
  })

  test('shares, and counts permits', async () => {
    const target = newTarget()
    await using _ = await acquire(target, { permits: 1 })
    const status = (...flags) => xLock(['run', target, '--timeout', '0', ...flags, ...node('')]).status
    expect([status('--shared'), status('--permits', '1'), status('--permits', '2')]).toEqual([0, 75, 64])
  })
})

describe('status and break', () => {
  test('status names the holder, in words or as JSON', async () => {
    const target = newTarget()
    expect(xLock(['status', target])).toMatchObject({ status: 0, stdout: `${target} is free\n` })
    await using _ = await acquire(target, { label: 'tests' })
    expect(xLock(['status', target]).stdout).toMatch(new RegExp(`held by\n  pid ${process.pid} .*"tests"`))
    expect(JSON.parse(xLock(['status', target, '--json']).stdout)).toEqual(
      JSON.parse(JSON.stringify(await inspect(target))),
    )
  })

  for (const mode of ['exclusive', 'shared']) {
    testWith(procfs)(`break refuses a living ${mode} holder, and clears a dead one`, async () => {
      const target = newTarget()
      const holder = await actor()
      await holder.run(hold, target, { mode })
      await holder.stop()
      expect(xLock(['break', target])).toMatchObject({
        status: 75,
        stderr: expect.stringContaining(`pid ${holder.pid}`),
      })
      expect(await tryAcquire(target)).toBeNull()
      await holder.kill()
      expect(xLock(['break', target])).toMatchObject({
        status: 0,
        stdout: expect.stringContaining('Cleared'),
      })
      expect(readdirSync(dirname(target))).toEqual([])
    })

    testWith(namespaces)(
      `break clears another container's ${mode} hold, and that holder is told`,
      async () => {
        const target = newTarget()
        const holder = await actor({ prefix: CONTAINER })
        // It blocks before it can listen on a socket, which would show it to be alive.
        const holdBlocked = (x, target, mode) => {
          const lock = x.lock.acquireSync(target, { mode })
          x.say('held')
          x.freeze()
          lock.assertHeld()
        }
        const checked = holder.run(holdBlocked, target, mode)
        await holder.heard('held')
        expect(xLock(['break', target]).status).toBe(0)
        holder.thaw()
        await expect(checked).rejects.toMatchObject({ code: 'ELOCKLOST' })
      },
    )
  }

  test('break leaves data alone', () => {
    const target = newTarget()
    writeFileSync(`${target}.lock`, 'GEM\n')
    expect(xLock(['break', target]).status).toBe(69)
    expect(readFileSync(`${target}.lock`, 'utf8')).toBe('GEM\n')
  })
})

test('--help and --version', () => {
  expect(xLock(['--help'])).toMatchObject({ status: 0, stdout: expect.stringContaining('x-lock run TARGET') })
  expect(xLock(['--version']).stdout.trim()).toBe(
    JSON.parse(readFileSync('packages/lock/package.json', 'utf8')).version,
  )
})

test.each([
  [[], /Expected run, status, break/],
  [['run', 'a'], /needs a command, after --/],
  [['run', '--', 'true'], /needs a TARGET/],
  [['run', 'a', '--timeout', '5s', '--', 'true'], /--timeout must be a number of milliseconds/],
  [['run', 'a', '--permits', '0', '--', 'true'], /--permits must be a whole number/],
  [['run', 'a', '--backend', 'constructor', '--', 'true'], /--backend must be one of lockfile, flock/],
  [['status', 'a', '--shared'], /status has no option --shared/],
  [['status', 'a', '--bogus'], /Unknown option '--bogus'/],
])('bad usage %j exits 64', (args, message) => {
  expect(xLock(args)).toMatchObject({ status: 64, stderr: expect.stringMatching(message) })
})
