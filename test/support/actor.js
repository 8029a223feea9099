import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { createInterface } from 'node:readline'
import { setImmediate } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import { onTestFinished } from 'vitest'

const program = fileURLToPath(new URL('../fixtures/actor.js', import.meta.url))

/** Starts an actor as PID 1 of its own PID namespace, as in a container. */
export const CONTAINER = ['unshare', '--pid', '--fork', '--mount-proc', '--kill-child']

/**
 * A real Node process that runs the functions it is sent, and is killed when the test ends. A function
 * travels as text, so it sees only its arguments; the first is the toolbox of fixtures/actor.js.
 */
export async function actor({ prefix = [], flags = [], env = {}, user } = {}) {
  const [command, ...args] = [...prefix, process.execPath, ...flags, program]
  const child = spawn(command, args, {
    stdio: ['pipe', 'inherit', 'inherit', 'ipc'],
    serialization: 'advanced',
    env: { ...process.env, ...env },
  })
  // 'close' never comes once we have disconnected.
  const exited = Promise.all([once(child, 'exit'), once(child, 'disconnect')]).then(([outcome]) => outcome)
  const kill = async () => {
    child.kill('SIGKILL')
    await exited
  }
  onTestFinished(kill)
  child.stdin.on('error', () => {})

  const mail = new Map()
  const box = (topic) => mail.get(topic) ?? mail.set(topic, { letters: [], readers: [] }).get(topic)
  child.on('message', ({ topic, body }) => {
    const { letters, readers } = box(topic)
    if (readers.length > 0) readers.shift()(body)
    else letters.push(body)
  })
  const died = exited.then(([status, signal]) => {
    throw Object.assign(new Error(`The actor ended with ${signal ?? status}`), { code: 'DIED' })
  })
  died.catch(() => {})

  /** The next thing that the actor says on this topic. */
  const heard = (topic) => {
    const { letters, readers } = box(topic)
    if (letters.length > 0) return Promise.resolve(letters.shift())
    return Promise.race([new Promise((resolve) => readers.push(resolve)), died])
  }
  let calls = 0
  const run = (fn, ...values) => {
    const id = calls++
    child.send({ id, source: String(fn), values }, () => {})
    const result = heard(id).then(({ value, error }) => {
      if (error) throw Object.assign(new Error(error.message), error)
      return value
    })
    // A test may kill an actor in the middle of a call that it never awaits.
    result.catch(() => {})
    return result
  }

  await heard('ready')
  if (user) await run((x, ...ids) => x.become(...ids), user.uid, user.gid)
  return {
    pid: child.pid,
    run,
    /** Runs the default export of a module in test/fixtures, as `run` would. */
    play: (fixture, ...values) =>
      run(async (x, name, values) => (await x.load(name)).default(x, ...values), fixture, values),
    heard,
    kill,
    exited,
    /** Ends the actor's `x.hear(topic)`. */
    tell: (topic) => child.send({ topic }),
    /** Ends the actor's `x.freeze()`. */
    thaw: () => child.stdin.write('.'),
    /** Lets it exit once it has nothing left to do. */
    disconnect: () => child.disconnect(),
    resume: () => child.kill('SIGCONT'),
    async stop() {
      child.kill('SIGSTOP')
      if (process.platform !== 'linux') return
      await until(() => /\) T /.test(readFileSync(`/proc/${child.pid}/stat`, 'utf8')))
    },
  }
}

export const actors = (count, options) => Promise.all(Array.from({ length: count }, () => actor(options)))

/** A program as its users start it, which speaks in lines. It is killed when the test ends. */
export function running(command, ...args) {
  const child = spawn(command, args, { stdio: ['pipe', 'pipe', 'inherit'] })
  const exited = once(child, 'close')
  const kill = () => {
    child.kill('SIGKILL')
    return exited
  }
  onTestFinished(async () => {
    child.stdin.end()
    await kill()
  })
  child.stdin.on('error', () => {})
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]()
  return {
    pid: child.pid,
    exited,
    kill,
    line: async () =>
      (await lines.next()).value ?? Promise.reject(new Error(`${command} ended: ${await exited}`)),
    send: (line) => child.stdin.write(`${line}\n`),
    /** Ends its input, and waits for it to exit. */
    finish() {
      child.stdin.end()
      return exited
    },
  }
}

/** For a state that sends no message. It fails by the test's own time limit. */
export async function until(condition) {
  while (!(await condition())) await setImmediate()
}

/** The error that a promise rejects with. */
export const failure = (promise) =>
  promise.then(
    () => Promise.reject(new Error('Expected a failure')),
    (error) => error,
  )
