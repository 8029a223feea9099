// `node test/release/record.js VERSION` writes stored/VERSION.json: what that release's own build leaves behind.
// Run it once for each release, on Linux with bash, zsh and Redis, and then `npm run format`.
import { execFileSync } from 'node:child_process'
import fs from 'node:fs'
import { createRequire } from 'node:module'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { Redis } from 'ioredis'
import { startRedis } from '../support/redis.js'
import { CRASHES, outcomeIn, playUntil } from './crashes.js'
import { RELEASES, released } from './released.js'
import { readTree } from './tree.js'

const [, , version] = process.argv
if (!RELEASES[version]) throw new Error(`Expected one of ${Object.keys(RELEASES).join(', ')}`)
const anchor = join(released(RELEASES[version]).old, 'index.js')
const load = (entry) => createRequire(anchor)(`@x/${entry}`)
const has = (since = version) =>
  Object.keys(RELEASES).indexOf(since) <= Object.keys(RELEASES).indexOf(version)
const home = fs.mkdtempSync(join(tmpdir(), 'x-record-'))
const newDirectory = () => fs.mkdtempSync(join(home, 'scene-'))
const LEASE = 3_600_000

const play = (cwd, scene, argument) => playUntil(Infinity, anchor, cwd, scene, argument)

function after(scene, argument) {
  const dir = newDirectory()
  play(dir, scene, argument)
  return readTree(dir)
}

/** Each state that a kill can leave, with what the release's own next writer makes of it. */
async function statesOf({ files, write, next }) {
  const states = new Map()
  for (let step = 1, killed = true; killed; step++) {
    const dir = newDirectory()
    for (const [name, text] of Object.entries(files)) fs.writeFileSync(join(dir, name), text)
    killed = playUntil(step, anchor, dir, write)
    const tree = readTree(dir)
    await next(load, dir)
    // States that differ only in their locks are left to the fixtures of locks.
    const shape = Object.entries(tree)
      .filter(([path]) => !path.includes('.lock'))
      .map(([path, line]) => path.replace(/\.1\..*/, '') + line.replace(/ \d+/, ''))
    if (!states.has(shape.join())) states.set(shape.join(), { tree, outcome: outcomeIn(dir) })
  }
  return [...states.values()]
}

const hold = (load, { name, settings, options }) =>
  load('lock').acquire('f', { ...options, label: 'é', backend: load(`lock/${name}`)[name](settings) })

const LOCKS = {
  exclusive: { name: 'lockfile', settings: { lease: LEASE } },
  shared: { name: 'lockfile', settings: { lease: LEASE }, options: { mode: 'shared' } },
  permit: { name: 'lockfile', settings: { lease: LEASE }, options: { permits: 2 } },
  advisory: { name: 'advisory' },
  fcntl: { name: 'fcntl' },
}

async function publish(load, hasLabels) {
  for (const label of ['one', 'twö']) {
    const build = (dir) => process.getBuiltinModule('node:fs').writeFileSync(`${dir}/v`, label)
    await load('atomic-file').publishDirectory('.', build, hasLabels ? { label, keep: 1 } : {})
  }
}

function snapshotIn(shell) {
  const dir = newDirectory()
  const path = join(dir, 'snapshot')
  const state = `export A='it'"'"'s\né'; alias a='echo alias'; set -o noglob; unset FPATH`
  const input = `${state}\n${load('shell-atomic').captureScript({ shell, path })}`
  execFileSync(shell, { input, env: { PATH: '/usr/bin:/bin', HOME: '/', LOGNAME: 'user' }, cwd: '/' })
  return readTree(dir)
}

/** A holder with a token and a waiter, after an earlier holder has died. */
async function redisHash() {
  const { url, stop } = await startRedis()
  const client = new Redis(url)
  const scene = async (load, { url, lease, ioredis }) => {
    const options = (lease, label) => ({
      backend: load('lock/redis').redis({ url, lease }),
      label,
      token: true,
    })
    await load('lock').acquire('f', options(lease, 'holder'))
    if (!ioredis) return
    await new Promise((onWait) => load('lock').acquire('f', { ...options(lease - 1, 'waiter'), onWait }))
    const admin = new (require(ioredis).Redis)(url)
    while (!(await admin.hvals('x-lock:1:f')).join().includes('"channel"'));
  }
  play(home, scene, { url, lease: 1000 })
  play(home, scene, { url, lease: LEASE, ioredis: createRequire(anchor).resolve('ioredis') })
  const hash = await client.hgetall('x-lock:1:f')
  client.disconnect()
  await stop()
  return hash
}

const each = async (entries, make) => {
  const made = {}
  for (const [name, value] of entries) made[name] = await make(value)
  return made
}
const crashes = Object.entries(CRASHES).filter(([, { since }]) => has(since))
const stored = {
  locks: await each(Object.entries(LOCKS), (lock) => after(hold, lock)),
  crashes: await each(crashes, statesOf),
  releases: after(publish, has('0.2.0')),
  snapshots: await each(Object.entries({ bash: 'bash', zsh: 'zsh', sh: 'sh' }), snapshotIn),
  ...(has('0.2.0') && {
    token: after((load) => load('lock').withLock('f', () => {}, { token: true })),
    backup: after((load) => load('atomic-json').write('f.json', { kept: true }, { backup: true })),
    redis: await redisHash(),
  }),
}
fs.rmSync(home, { recursive: true })

// Owners come to be of no machine, which leaves their leases to speak for them. Some records are cut short.
const text = JSON.stringify(stored, null, 2)
  .replace(/\b[0-9a-f]{8}-[0-9a-f]{32}-[\dt]+-/g, `00000000-${'0'.repeat(32)}-1-`)
  .replace(/(\\"owner\\":\\")[0-9a-ft-]+"/g, '$1"')
  .replace(/("host\\+":\\+")[^\\"]*/g, '$1build-1')
fs.writeFileSync(new URL(`stored/${version}.json`, import.meta.url), `${text}\n`)
