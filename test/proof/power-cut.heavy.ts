// A kill keeps the page cache, so it cannot show a missing sync. A loop device's image holds only what the
// file system has written out: a copy of it is the disk as a power cut at that moment would leave it.
import { execFileSync } from 'node:child_process'
import { mkdirSync, truncateSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect } from 'vitest'
import { actor } from '../support/actor.js'
import { grantable, namespaces, program, succeeds, testWith } from '../support/needs.js'
import { scratch } from '../support/scratch.js'

// Mounts are made in an actor's own namespace, and go when it does.
const prefix = ['unshare', '--mount']
const loops = grantable('loop devices', succeeds('losetup', '--find'), 'run as root, outside a container')

const FILE_SYSTEMS = {
  // No timed commit may run while the image is being copied.
  ext4: { format: ['mkfs.ext4', '-q'], megabytes: 32, options: 'loop,commit=3600', tools: 'e2fsprogs' },
  xfs: { format: ['mkfs.xfs', '-q'], megabytes: 300, options: 'loop,nouuid', tools: 'xfsprogs' },
}

describe.each(Object.entries(FILE_SYSTEMS))(
  'a power cut on %s',
  (type, { format, megabytes, options, tools }) => {
    const driver = grantable(
      `the ${type} driver`,
      succeeds('sh', '-c', `grep -qw ${type} /proc/filesystems || modprobe ${type}`),
      'load it',
    )
    const check = testWith(namespaces, loops, driver, program(format[0], tools))

    /** Runs `write(x, dir)`, whose `x.cut(note)` copies the image. Gives `read(x, dir)` of each copy, with its note. */
    async function cuts(write, read, weakening = 'none') {
      const home = scratch()
      const [image, dir] = [join(home, 'image'), join(home, 'disk')]
      writeFileSync(image, '')
      truncateSync(image, megabytes << 20)
      execFileSync(format[0], [...format.slice(1), image])
      mkdirSync(dir)
      const sh = (x, command, ...args) => void x.require('node:child_process').execFileSync(command, args)

      const writer = await actor({ prefix })
      await writer.run(sh, 'mount', '-o', options, image, dir)
      await writer.run(
        (x, image, weakening) => {
          x.notes = []
          x.cut = (note) =>
            x
              .require('node:child_process')
              .execFileSync('cp', ['--sparse=always', image, `${image}.${x.notes.push(note)}`])
          x.intercept(x.weakenings[weakening], (operation, proceed) => {
            const result = proceed()
            x.after?.(operation)
            return result
          })
        },
        image,
        weakening,
      )
      await writer.run(write, dir)
      const notes = await writer.run((x) => x.notes)
      await writer.kill()

      const reader = await actor({ prefix })
      const found = []
      for (const [i, note] of notes.entries()) {
        await reader.run(sh, 'mount', '-o', options, `${image}.${i + 1}`, dir)
        found.push({ note, state: await reader.run(read, dir).catch((error) => error.code) })
        await reader.run(sh, 'umount', dir)
      }
      return found
    }

    const everyKind = async (x, dir) => {
      for (const n of [1, 2]) {
        await x.file.writeFile(`${dir}/new/parents/plain`, `${n}`)
        x.cut(`plain ${n}`)
        x.json.mutateSync(`${dir}/data.json`, () => ({ n }), { initial: {} })
        x.cut(`json ${n}`)
        await x.file.publishDirectory(`${dir}/releases`, (release) =>
          x.fs.writeFileSync(`${release}/main`, `${n}`),
        )
        x.cut(`release ${n}`)
      }
      await x.file.transformFile(`${dir}/new/parents/plain`, (_, context) => context.remove())
      x.cut('plain gone')
    }
    const readEveryKind = async (x, dir) => {
      const text = (path) =>
        x.fs.existsSync(`${dir}/${path}`) ? x.fs.readFileSync(`${dir}/${path}`, 'utf8') : 'gone'
      const { n } = await x.json.mutate(`${dir}/data.json`, () => {}, {
        initial: {},
        lock: { timeout: 5000 },
      })
      return [`plain ${text('new/parents/plain')}`, `json ${n}`, `release ${text('releases/current/main')}`]
    }
    const lost = (found) => found.filter(({ note, state }) => !state.includes(note)).map(({ note }) => note)

    check('loses no acknowledged write, deletion or release', async () => {
      const found = await cuts(everyKind, readEveryKind)
      expect(found).toHaveLength(7)
      expect(lost(found)).toEqual([])
    })

    check('leaves a transaction whole and its locks recoverable, after any of its syncs', async () => {
      const move = async (x, dir) => {
        const paths = [`${dir}/a/money.json`, `${dir}/b/money.json`]
        for (const path of paths) await x.json.write(path, { money: 50 })
        x.after = ({ name }) => name === 'fsync' && x.cut('during')
        await x.json.transaction(paths, ([a, b]) => void [a.money--, b.money++])
        x.cut('acknowledged')
      }
      const balances = async (x, dir) => {
        const money = async (name) =>
          (await x.json.mutate(`${dir}/${name}/money.json`, () => {}, { lock: { timeout: 5000 } })).money
        return `${await money('b')} and ${await money('a')}`
      }
      const found = await cuts(move, balances)
      expect([...new Set(found.map(({ state }) => state))]).toEqual(['50 and 50', '51 and 49'])
      expect(found.at(-1)).toEqual({ note: 'acknowledged', state: '51 and 49' })
    })

    const appending = async (x, dir) => {
      for (const n of [1, 2]) {
        await x.file.appendFile(`${dir}/log`, `${n}\n`)
        x.cut(`${n}\n`)
      }
      await x.file.transformFile(`${dir}/log`, () => '', { fsync: 'file' })
      await x.file.appendFile(`${dir}/log`, '3\n')
      x.cut('3\n')
    }
    const readLog = (x, dir) => x.fs.readFileSync(`${dir}/log`, 'utf8')

    check('loses no acknowledged record, even after a compaction that was not synced', async () => {
      expect((await cuts(appending, readLog)).map(({ state }) => state)).toEqual(['1\n', '1\n2\n', '3\n'])
    })

    check('control: an append with no file sync loses one', async () => {
      expect(lost(await cuts(appending, readLog, 'no file sync'))).not.toEqual([])
    })

    check('loses no change that another process landed', async () => {
      // A child that waits behind us, and so is left our draft.
      const sharing = async (x, dir) => {
        const path = `${dir}/list.json`
        await x.json.write(path, [])
        const lock = await x.lock.acquire(path)
        let syncs = 0
        x.after = ({ name }) => name === 'fsync' && syncs++
        const now = process.uptime()
        process.uptime = () => now
        let mine
        await new Promise((onWait) => {
          mine = x.json.mutate(path, (list) => void list.push('draft'), { lock: { onWait } })
        })
        const script = `require(process.argv[1]).mutateSync(process.argv[2], (list) => void list.push('lander'), {
          lock: { onWait: () => require('fs').writeSync(1, '.') } })`
        const args = ['-e', script, x.require.resolve('@x/atomic-json'), path]
        const child = x.require('node:child_process').spawn(process.execPath, args)
        await new Promise((resolve) => child.stdout.once('data', resolve))
        await lock.release()
        await mine
        x.cut(`${syncs} syncs of our own`)
      }
      const read = (x, dir) => x.json.mutate(`${dir}/list.json`, () => {})
      expect(await cuts(sharing, read)).toEqual([{ note: '0 syncs of our own', state: ['draft', 'lander'] }])
    })

    for (const weakening of ['no directory sync', 'no file sync']) {
      check(`control: with ${weakening}, something is lost`, async () => {
        expect(lost(await cuts(everyKind, readEveryKind, weakening))).not.toEqual([])
      })
    }

    check('control: write-file-atomic loses its last acknowledged write', async () => {
      const write = async (x, dir) => {
        for (const text of ['first', 'last']) await x.require('write-file-atomic')(`${dir}/data`, text)
        x.cut('last')
      }
      expect(await cuts(write, (x, dir) => x.fs.readFileSync(`${dir}/data`, 'utf8'))).toEqual([
        { note: 'last', state: 'first' },
      ])
    })
  },
)
