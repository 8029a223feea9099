// The paths for other systems, run here by switching off what those systems lack. This is no substitute
// for running there: it shows that our branches work, and not that the systems behave as we expect.
import { readdirSync, readFileSync, utimesSync, writeFileSync } from 'node:fs'
import { dirname } from 'node:path'
import { describe, expect } from 'vitest'
import { actor, actors } from './support/actor.js'
import { hold, newTarget, release, tryHold } from './support/locking.js'
import { procfs, program, testWith } from './support/needs.js'

/** Runs in an actor: no /proc, no file events, and no directory sync. */
function pretend(x, platform) {
  Object.defineProperty(process, 'platform', { value: platform })
  const refuse = (code) => {
    throw Object.assign(new Error(`${code}: switched off`), { code })
  }
  x.fs.watch = () => refuse('ENOSYS')
  x.intercept(({ name, args, path }, proceed) => {
    if (path?.startsWith('/proc')) refuse('ENOENT')
    if (name === 'fsync' && x.fs.fstatSync(args[0]).isDirectory())
      refuse(platform === 'win32' ? 'EPERM' : 'EINVAL')
    return name === 'statfs' && platform === 'darwin' ? { type: 26 } : proceed()
  })
}

async function cast(count, platform) {
  const all = await actors(count)
  await Promise.all(all.map((each) => each.run(pretend, platform)))
  return all
}

const age = (target) => utimesSync(`${target}.lock`, 1, 1)
const check = testWith(procfs)

describe.each(['darwin', 'win32', 'linux'])(
  'as %s, without /proc, file events or directory sync',
  (platform) => {
    check('no update is lost, and nothing is left', async () => {
      const target = newTarget()
      const add = async (x, target) => {
        for (let i = 0; i < 50; i++)
          await x.json.mutate(target, (document) => void document.n++, { initial: { n: 0 } })
      }
      await Promise.all((await cast(4, platform)).map((each) => each.run(add, target)))
      expect(JSON.parse(readFileSync(target, 'utf8'))).toEqual({ n: 200 })
      expect(readdirSync(dirname(target))).toEqual(['data'])
    })

    // A Linux without /proc could be any container, where a missing pid proves nothing.
    const atOnce = platform !== 'linux'
    check(`a killed holder is replaced ${atOnce ? 'at once' : 'after its lease'}`, async () => {
      const target = newTarget()
      const [holder, next] = await cast(2, platform)
      await holder.run(hold, target, { lease: 1e9 })
      expect(await next.run(tryHold, target)).toBe(false)
      await holder.kill()
      if (!atOnce) {
        expect(await next.run(tryHold, target)).toBe(false)
        age(target)
      }
      expect(await next.run(tryHold, target)).toBe(true)
      await next.run(release)
    })
  },
)

testWith(procfs, program('ps', 'procps'))(
  'as darwin, ps vouches for a stopped holder, but not for a reused pid',
  async () => {
    const target = newTarget()
    const [holder, next] = await cast(2, 'darwin')
    await holder.run(hold, target)
    await holder.stop()
    age(target)
    expect(await next.run(tryHold, target)).toBe(false)

    const other = newTarget()
    const record = JSON.parse(readFileSync(`${target}.lock`, 'utf8'))
    const owner = record.owner.replace(/\d+$/, String(Date.now() - 3_600_000))
    writeFileSync(`${other}.lock`, `${JSON.stringify({ ...record, owner })}\n`, { mode: 0o444 })
    age(other)
    expect(await next.run(tryHold, other)).toBe(true)
  },
)

check('a holder that /proc hides from us is not taken for dead', async () => {
  const target = newTarget()
  const [holder, next] = [await actor(), await actor()]
  await holder.run(hold, target)
  await next.run((x, pid) => {
    x.intercept(({ path }, proceed) => {
      if (path?.startsWith(`/proc/${pid}/`)) throw Object.assign(new Error('hidepid'), { code: 'ENOENT' })
      return proceed()
    })
  }, holder.pid)
  expect(await next.run(tryHold, target)).toBe(false)
})
