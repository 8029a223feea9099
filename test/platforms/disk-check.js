// Prints, for each backend, how two hosts fare on a disk that is mounted twice: `disk-check.js NAME[:BACKEND,...] A B`.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout } from 'node:timers/promises'

/** The default, of lockfile() and of advisory(). */
const LEASE = 10_000
const UPDATES = 10
const [name, ...mounts] = process.argv.slice(2)
const [disk, only] = name.split(':')
const backends = only?.split(',') ?? ['lockfile', 'flock', 'fcntl', 'advisory']

/** A process with a host name and pids of its own, so that nothing can be proved about it. */
async function client(host, directory) {
  const namespaces = ['--uts', '--pid', '--fork', '--mount-proc', '--kill-child']
  const program = ['sh', '-c', 'hostname "$0"; exec "$@"', host, process.execPath]
  const actor = join(import.meta.dirname, '../fixtures/actor.js')
  const child = spawn('unshare', [...namespaces, ...program, actor], {
    stdio: ['ignore', 'inherit', 'inherit', 'ipc'],
  })
  await once(child, 'message')
  child.on('message', ({ topic, body }) => child.emit(topic, body))
  let calls = 0
  async function run(fn, ...values) {
    const id = `call ${calls++}`
    child.send({ id, source: String(fn), values })
    const [{ value, error }] = await once(child, id)
    if (error) throw Object.assign(new Error(error.message), error)
    return value
  }
  const prepare = (x, directory) => {
    x.options = (name) => ({ backend: x.require(`@x/lock/${name}`)[name](), timeout: 90_000 })
    x.at = (name) => `${directory}/${name}`
  }
  await run(prepare, directory)
  return { run, kill: () => child.kill('SIGKILL') }
}

/** Each client adds to one number, by `mutate` or, as the control, by a plain read and write. */
async function storm(backend) {
  const add = async (x, backend, times) => {
    const path = x.at(`${backend}.json`)
    const plainly = async () => {
      const { n } = JSON.parse(x.fs.readFileSync(path, { encoding: 'utf8', flag: 'a+' }) || '{"n":0}')
      await x.fs.promises.writeFile(path, JSON.stringify({ n: n + 1 }).padEnd(20), { flag: 'r+' })
    }
    const properly = () =>
      x.json.mutate(path, (n) => void n.n++, { initial: { n: 0 }, lock: x.options(backend) })
    const outcomes = []
    while (outcomes.length < times) {
      outcomes.push(await x.outcomeOf(backend === 'control' ? plainly : properly))
      // A pause lets caches go stale between turns.
      await new Promise((resolve) => globalThis.setTimeout(resolve, Math.random() * 50))
    }
    return outcomes
  }
  const outcomes = (await Promise.all(clients.map(({ run }) => run(add, backend, UPDATES)))).flat()
  const errors = outcomes.filter(({ code }) => code !== 'ok')
  const done = outcomes.length - errors.length
  // The server's own disk, where there is one, has no cache to mislead us.
  const truth = join(/^(nfs|samba)/.test(disk) ? '/mnt/disk' : mounts[0], disk, `${backend}.json`)
  const lost = done && done - JSON.parse(readFileSync(truth, 'utf8')).n
  const examples = new Map(errors.map(({ code, message }) => [code, `\n    ${code}: ${message}`]))
  return `lost ${lost} of ${done}, and ${errors.length} failed${[...examples.values()].join('')}`
}

/** The rival has looked before, as a waiter would have, so its caches are warm. */
async function excludes(backend) {
  const attempt = (x, backend, timeout) =>
    x.lock
      .withLock(x.at(backend), () => 'NO', { ...x.options(backend), timeout })
      .catch((error) => {
        if (error.code !== 'ELOCKTIMEOUT') throw error
        return 'yes'
      })
  await rival.run(attempt, backend, 0)
  await holder.run(
    async (x, backend) => void (await x.lock.acquire(x.at(backend), x.options(backend))),
    backend,
  )
  return rival.run(attempt, backend, 2 * LEASE)
}

async function takeover(backend, killed) {
  const wait = (x, backend) => x.lock.withLock(x.at(backend), () => Date.now(), x.options(backend))
  const [takenAt, killedAt] = await Promise.all([rival.run(wait, backend), killed])
  return `${takenAt - killedAt} ms`
}

const WELL = /^(lost 0 of \d+, and 0 failed|yes|\d+ ms)$/
let isWell = true

async function report(backend, check, ...args) {
  const result = await check(backend, ...args).catch(({ code, message }) => `${code}: ${message}`)
  console.log(`${disk} ${backend} ${check.name}: ${result}`)
  const mustRefuse = disk.endsWith('-nolock') && ['flock', 'fcntl'].includes(backend)
  if (backend !== 'control') isWell &&= mustRefuse ? result.includes('ELOCKBACKEND') : WELL.test(result)
}

mkdirSync(join(mounts[0], disk))
const clients = await Promise.all(mounts.map((mount, i) => client(`host${i}`, join(mount, disk))))
const [holder, rival] = clients
for (const backend of ['control', ...backends]) await report(backend, storm)
// These mostly wait, so the backends go through them together.
await Promise.all(backends.map((backend) => report(backend, excludes)))
const killed = setTimeout(2000).then(() => holder.kill() && Date.now())
await Promise.all(backends.map((backend) => report(backend, takeover, killed)))
for (const each of clients) each.kill()
console.log(`${name}: ${isWell ? 'passed' : 'FAILED'}`)
