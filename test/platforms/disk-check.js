// Prints, for each backend, how two hosts fare on a disk that is mounted twice: `disk-check.js NAME[:BACKEND] A B`.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout } from 'node:timers/promises'

const LEASE = 6000
const [name, ...mounts] = process.argv.slice(2)

/** A process with a host name and pids of its own, so that nothing can be proved about it. */
async function client(host, backend, directory) {
  const namespaces = ['--uts', '--pid', '--fork', '--mount-proc', '--kill-child']
  const program = ['sh', '-c', 'hostname "$0"; exec "$@"', host, process.execPath]
  const child = spawn(
    'unshare',
    [...namespaces, ...program, join(import.meta.dirname, '../fixtures/actor.js')],
    {
      stdio: ['ignore', 'inherit', 'inherit', 'ipc'],
    },
  )
  await once(child, 'message')
  async function run(fn, ...values) {
    child.send({ id: 0, source: String(fn), values })
    const [{ body }] = await once(child, 'message')
    if (body.error) throw Object.assign(new Error(body.error.message), body.error)
    return body.value
  }
  const prepare = async (x, backend, directory, lease) => {
    const options = { lockfile: { lease }, advisory: { stale: lease } }[backend]
    x.options = { backend: x.require(`@x/lock/${backend}`)[backend](options), timeout: 30_000 }
    x.at = (name) => `${directory}/${name}`
  }
  await run(prepare, backend, directory, LEASE)
  return { run, kill: () => child.kill('SIGKILL') }
}

/** The rival has looked before, as a waiter would have, so its caches are warm. */
async function excludes(holder, rival) {
  const attempt = (x, timeout) =>
    x.lock
      .withLock(x.at('held'), () => 'NO', { ...x.options, timeout })
      .catch((error) => {
        if (error.code !== 'ELOCKTIMEOUT') throw error
        return 'yes'
      })
  await rival.run(attempt, 0)
  await holder.run(async (x) => void (await x.lock.acquire(x.at('held'), x.options)))
  return rival.run(attempt, 2.5 * LEASE)
}

async function takeover(holder, next) {
  const waiting = next.run((x) => x.lock.withLock(x.at('held'), () => Date.now(), x.options))
  waiting.catch(() => {})
  await setTimeout(300)
  holder.kill()
  const killedAt = Date.now()
  return `${(await waiting) - killedAt} ms`
}

async function storm(clients, path) {
  const add = async (x) => {
    const outcomes = []
    for (const until = Date.now() + 10_000; Date.now() < until; ) {
      const adding = x.json.mutate(x.at('n.json'), (n) => void n.n++, { initial: { n: 0 }, lock: x.options })
      outcomes.push(
        await adding.then(() => 'done').catch((error) => `${error.code} ${error.syscall ?? ''}`.trim()),
      )
      // A pause lets caches go stale between turns.
      await new Promise((resolve) => globalThis.setTimeout(resolve, Math.random() * 20))
    }
    return outcomes
  }
  const counts = {}
  for (const outcome of (await Promise.all(clients.map(({ run }) => run(add)))).flat())
    counts[outcome] = (counts[outcome] ?? 0) + 1
  const { done = 0, ...errors } = counts
  const lost = done && done - JSON.parse(readFileSync(path, 'utf8')).n
  return `lost ${lost} of ${done}, errors ${JSON.stringify(errors)}`
}

const [disk, only] = name.split(':')
for (const backend of only ? [only] : ['lockfile', 'flock', 'fcntl', 'advisory']) {
  const directory = `${disk}-${backend}`
  mkdirSync(join(mounts[0], directory))
  const all = await Promise.all(
    [0, 1, 2, 3].map((i) => client(`host${i}`, backend, join(mounts[i % 2], directory))),
  )
  const report = (what, check) =>
    check
      .catch((error) => error.message)
      .then((result) => console.log(`${disk} ${backend} ${what}: ${result}`))
  // The server's own disk, where there is one, has no cache to mislead us.
  const truth = join(/^(nfs|samba)/.test(disk) ? '/mnt/disk' : mounts[0], directory, 'n.json')
  await report('storm', storm(all, truth))
  await report('excludes', excludes(all[0], all[1]))
  await report('takeover', takeover(all[0], all[1]))
  for (const each of all) each.kill()
}
