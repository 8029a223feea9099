// The branches for other systems and runtimes that can be reached on Linux. A simulation shows that our
// code meets what the system's source says, and not that the system behaves so. Windows is in platforms/.
import { readdirSync, readFileSync, renameSync, utimesSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { diskType } from '@x/core'
import { describe, expect } from 'vitest'
import { macosEnv } from '../platforms/macos.js'
import { actor, actors, failure } from '../support/actor.js'
import { hold, newTarget, release, tryHold } from '../support/locking.js'
import { procfs, program, testWith } from '../support/needs.js'
import { scratch } from '../support/scratch.js'

const age = (target) => {
  for (const name of readdirSync(dirname(target), { recursive: true }))
    utimesSync(join(dirname(target), name), 1, 1)
}
const use = (x, name, changes) => x.usePlatform(name, changes)

async function add(x, target) {
  for (let i = 0; i < 30; i++) await x.json.mutate(target, (data) => void data.n++, { initial: { n: 0 } })
}

async function expectNoLoss(all, target = newTarget()) {
  await Promise.all(all.map((each) => each.run(add, target)))
  expect(JSON.parse(readFileSync(target, 'utf8'))).toEqual({ n: 30 * all.length })
  expect(readdirSync(dirname(target))).toEqual(['data'])
}

describe('macOS, simulated', () => {
  const check = testWith(procfs, program('gcc'))
  const macs = (count, env) => actors(count, { env: { ...macosEnv(scratch()), ...env } })
  const renameHost = (x) => void Object.assign(x.require('node:os'), { hostname: () => 'on-another-network' })

  check('no update is lost, and nothing is left', async () => expectNoLoss(await macs(3)))

  for (const mode of ['exclusive', 'shared']) {
    check(`a paused ${mode} holder is kept and a killed one replaced, with a new host name`, async () => {
      const target = newTarget()
      const [holder, next] = await macs(2)
      await next.run(renameHost)
      await holder.run(hold, target, { mode, lease: 1e9 })
      await holder.stop()
      age(target)
      expect(await next.run(tryHold, target)).toBe(false)
      for (const name of readdirSync(dirname(target), { recursive: true }))
        utimesSync(join(dirname(target), name), new Date(), new Date())
      await holder.kill()
      expect(await next.run(tryHold, target)).toBe(true)
    })
  }

  check('a killed waiter holds nobody up', async () => {
    const target = newTarget()
    const [holder, waiter] = await macs(2)
    await holder.run(hold, target)
    waiter.run(hold, target, { lease: 1e9 })
    await waiter.heard('waiting')
    await waiter.kill()
    await holder.run(release)
    expect(await holder.run(tryHold, target)).toBe(true)
  })

  check('a lock that was moved away from its holder is stale', async () => {
    const [target, moved] = [newTarget(), newTarget()]
    const [holder, next] = await macs(2)
    await holder.run(hold, target)
    renameSync(`${target}.lock`, `${moved}.lock`)
    expect(await next.run(tryHold, moved)).toBe(false)
    await holder.run(release).catch(() => {})
    expect(await next.run(tryHold, moved)).toBe(true)
  })

  check('where a runtime drops the flags, nobody takes a live holder for dead', async () => {
    const [[locking], [dropping]] = await Promise.all([macs(1), macs(1, { LD_PRELOAD: '' })])
    for (const [holder, rival] of [
      [locking, dropping],
      [dropping, locking],
    ]) {
      const target = newTarget()
      await holder.run(hold, target)
      expect(await rival.run(tryHold, target)).toBe(false)
    }
  })

  check('two spellings of a name are one lock, within a thread too', async () => {
    const directory = scratch()
    const [mac] = await macs(1)
    const nested = (x, directory) => {
      x.fs.writeFileSync(`${directory}/Caf\u00e9`, '')
      const inner = () => x.lock.withLockSync(`${directory}/cafe\u0301`, () => {}, { timeout: 100 })
      x.lock.withLockSync(`${directory}/CAF\u00c9`, inner)
    }
    expect(await failure(mac.run(nested, directory))).toMatchObject({ code: 'EDEADLK' })
  })

  check('preserve goes through cp -p, and keeps none of the content that it copies', async () => {
    const [target, [mac]] = [newTarget(), await macs(1)]
    writeFileSync(target, 'the longer, old content')
    await mac.run((x, target) => x.file.writeFile(target, 'new', { preserve: true }), target)
    expect(readFileSync(target, 'utf8')).toBe('new')
  })

  check('the first waiter watches a file, and no directory', async () => {
    const target = newTarget()
    const [holder, waiter] = await macs(2)
    await holder.run(hold, target)
    await waiter.run((x) => {
      const { watch } = x.fs
      x.watched = new Set()
      x.fs.watch = (path, ...rest) => [x.watched.add(path), watch(path, ...rest)][1]
    })
    const waited = waiter.run(hold, target)
    await waiter.heard('waiting')
    await holder.run(release)
    await waited
    expect(await waiter.run((x) => [...x.watched])).toEqual([`${target}.lock`])
  })

  check("on exFAT, where a file's number changes at its first write, a lock can be taken", async () => {
    const all = await macs(2)
    const exfat = (x) =>
      void x.intercept(({ name, path }, proceed) => {
        const result = proceed()
        if (name === 'statfs') return { type: path === '/' ? 26 : 30 }
        if (/stat$/.test(name) && result?.isFile() && Number(result.size) === 0)
          result.ino = typeof result.ino === 'bigint' ? 999_999_999n : 999_999_999
        return result
      })
    await Promise.all(all.map((each) => each.run(exfat)))
    await expectNoLoss(all)
  })
})

describe('what cannot be asked', () => {
  const check = testWith(procfs)

  check('on a system that we know nothing of, a killed holder is replaced after its lease', async () => {
    const target = newTarget()
    const all = await actors(2)
    await Promise.all(all.map((each) => each.run(use, 'plan9')))
    await expectNoLoss(all)
    const [holder, next] = all
    await holder.run(hold, target, { lease: 1e9 })
    await holder.kill()
    expect(await next.run(tryHold, target)).toBe(false)
    age(target)
    expect(await next.run(tryHold, target)).toBe(true)
  })

  check('a holder that /proc hides from us is not taken for dead', async () => {
    const target = newTarget()
    const [holder, next] = await actors(2)
    await holder.run(hold, target)
    await next.run((x, pid) => {
      x.intercept(({ path }, proceed) => {
        if (path?.startsWith(`/proc/${pid}/`)) throw Object.assign(new Error('hidepid'), { code: 'ENOENT' })
        return proceed()
      })
    }, holder.pid)
    expect(await next.run(tryHold, target)).toBe(false)
  })

  for (const error of [{ name: 'NotCapable' }, { code: 'ERR_ACCESS_DENIED' }]) {
    check(`the work goes on when every probe is refused with ${Object.values(error)}`, async () => {
      const all = await actors(2)
      const refuseProbes = (x, error) => {
        const refuse = () => {
          throw Object.assign(new Error('refused'), error)
        }
        Object.assign(x.require('node:os'), { hostname: refuse, uptime: refuse })
        Object.assign(process, { geteuid: refuse, kill: refuse })
        x.intercept(({ name, path }, proceed) =>
          name === 'statfs' || path?.startsWith('/proc') ? refuse() : proceed(),
        )
      }
      await Promise.all(all.map((each) => each.run(refuseProbes, error)))
      await expectNoLoss(all)
    })
  }

  check('an fsync that the permission model refuses names the option that helps', async () => {
    const write = async (x, target, options) => {
      x.intercept(({ name }, proceed) => {
        if (name === 'fsync') throw Object.assign(new Error('disabled'), { code: 'ERR_ACCESS_DENIED' })
        return proceed()
      }, x.asNetworkDisk)
      await x.json.write(target, {}, options)
    }
    const [target, writer] = [newTarget(), await actor()]
    expect((await failure(writer.run(write, target))).message).toContain('"fsync: false"')
    await writer.run(write, target, { fsync: false })
    expect(readdirSync(dirname(target))).toEqual(['data'])
  })

  check("a disk's type is named where it can be", () => {
    expect([diskType('/proc/self'), diskType(join(scratch(), 'missing'))]).toEqual(['proc', undefined])
  })
})

describe('NFS, simulated', () => {
  /** The first `times` reads of the file fail as they do once another client has replaced it. */
  async function reading(times) {
    const target = newTarget()
    writeFileSync(target, '{"n":1}')
    const read = (x, target, times) => {
      // Node has no name for ESTALE.
      const errno = -x.require('node:os').constants.errno.ESTALE
      const code = `Unknown system error ${errno}`
      x.intercept(x.asNetworkDisk, ({ name, path }, proceed) => {
        if (name !== 'read' || path !== target || times-- <= 0) return proceed()
        throw Object.assign(new Error(`${code}: ${code}, read`), { code, errno })
      })
      return x.json.read(target)
    }
    return (await actor()).run(read, target, times)
  }

  testWith(procfs)('a reader whose version is dropped reads the next', async () => {
    expect(await reading(3)).toEqual({ n: 1 })
  })

  testWith(procfs)(
    "a lock's file or side directory that goes under a waiter's look is no error",
    async () => {
      const all = await actors(2)
      const staleIfGone = (x) =>
        void x.intercept(x.asNetworkDisk, ({ name, path }, proceed) => {
          if (!/^(lstat|readdir)$/.test(name) || !/\.lock/.test(path) || x.fs.existsSync(path))
            return proceed()
          throw Object.assign(new Error('ESTALE'), { code: 'ESTALE' })
        })
      await Promise.all(all.map((each) => each.run(staleIfGone)))
      await expectNoLoss(all)
    },
  )

  testWith(procfs)('a handle that stays stale is ESTALE', async () => {
    expect(await failure(reading(Infinity))).toMatchObject({ code: 'ESTALE' })
  })
})
