// By default a write gives nobody access that they lacked, and takes none away.
import { execFileSync, spawnSync } from 'node:child_process'
import fs from 'node:fs'
import { join } from 'node:path'
import { transformFile, writeFile, writeFileSync } from '@x/atomic-file'
import writeFileAtomic from '@x/atomic-file/compat'
import { jsonFile, mutate, transaction } from '@x/atomic-json'
import { describe, expect, test } from 'vitest'
import { actor } from '../../support/actor.js'
import { grantable, posix, procfs, program, root, succeeds, testWith } from '../../support/needs.js'
import { scratch } from '../../support/scratch.js'
import { modeOf, names, oldFile, text } from '../support.js'

const writers = {
  writeFile: (file) => writeFile(file, '{"n":1}'),
  writeFileSync: (file) => writeFileSync(file, ['{"n":', '1}']),
  'the drop-in': (file) => writeFileAtomic(file, '{"n":1}'),
  transformFile: (file) => transformFile(file, () => '{"n":1}'),
  mutate: (file) => mutate(file, () => ({ n: 1 })),
  transaction: (file) => transaction([file, oldFile('{}').file], (docs) => docs.fill({ n: 1 })),
}

describe('an ACL', () => {
  const probe = 'f=$(mktemp); setfacl -m u:1:r "$f"; s=$?; rm "$f"; exit $s'
  const acls = grantable('a disk with ACLs', succeeds('sh', '-c', probe), 'set TMPDIR')
  const check = testWith(root, procfs, program('setfacl', 'acl'), acls)
  const [GROUP, NAMED, OTHER] = [4000, 4001, 4002]
  const setfacl = (...args) => execFileSync('setfacl', args)
  const canRead = (file, uid, gid = uid) => spawnSync('cat', [file], { uid, gid }).status === 0
  const whoReads = (file) => ({ group: canRead(file, OTHER, GROUP), named: canRead(file, NAMED) })

  /** Its mode shows 0660, though its group has no right. */
  function forOneUser() {
    const { dir, file } = oldFile('{}', 0o600)
    fs.chmodSync(dir, 0o755)
    fs.chownSync(file, 0, GROUP)
    setfacl('-m', `u:${NAMED}:rw`, file)
    return file
  }

  for (const [name, write] of Object.entries(writers)) {
    check(`is kept by ${name}, and its mask is not given to the group`, async () => {
      const file = forOneUser()
      await write(file)
      expect([JSON.parse(text(file)), whoReads(file)]).toEqual([{ n: 1 }, { group: false, named: true }])
    })
  }

  check('control: a copy of the mode lets the group in, and shuts the user out', () => {
    const file = forOneUser()
    fs.writeFileSync(`${file}~`, '')
    fs.chownSync(`${file}~`, 0, GROUP)
    fs.chmodSync(`${file}~`, modeOf(file))
    expect(whoReads(`${file}~`)).toEqual({ group: true, named: false })
  })

  check('is followed by the backup', async () => {
    const file = forOneUser()
    await mutate(file, () => ({ n: 1 }), { backup: true })
    expect(whoReads(`${file}.last-good`)).toEqual({ group: false, named: true })
  })

  check('that cannot be copied leaves the group with no more than others have', async () => {
    const file = forOneUser()
    const withoutTools = (x, file) => {
      x.require('node:child_process').spawnSync = () => ({ status: null })
      x.file.writeFileSync(file, 'new')
    }
    await (await actor()).run(withoutTools, file)
    expect([text(file), modeOf(file)]).toEqual(['new', 0o600])
  })

  check('of the directory is not given to a file that lacked it', async () => {
    const { dir, file } = oldFile('old', 0o640)
    fs.chmodSync(dir, 0o755)
    setfacl('-m', `d:u:${NAMED}:rw`, dir)
    await writeFile(file, 'new')
    expect([modeOf(file), canRead(file, NAMED)]).toEqual([0o640, false])
  })

  check(
    "still lets the owner and the group in after a colleague's write, and not the colleague's group",
    async () => {
      const dir = scratch()
      const file = join(dir, 'file')
      fs.chmodSync(dir, 0o777)
      fs.writeFileSync(file, '{}', { mode: 0o640 })
      fs.chownSync(file, NAMED, GROUP)
      setfacl('-m', `u:${OTHER}:rw`, file)
      const colleague = await actor({ user: { uid: OTHER, gid: OTHER } })
      await colleague.run((x, file) => x.json.write(file, { n: 1 }), file)
      expect([canRead(file, NAMED), canRead(file, 4003, GROUP), canRead(file, 4003, OTHER)]).toEqual([
        true,
        true,
        false,
      ])
    },
  )

  check('costs 0600 and 0644 files no process', async () => {
    const spawns = (x, files) => {
      const started = []
      x.require('node:child_process').spawnSync = (_, args) => started.push(args.at(-2))
      for (const file of files) x.json.writeSync(file, { n: 1 })
      return [...new Set(started)].filter((path) => files.includes(path))
    }
    const files = [0o600, 0o644, 0o640].map((mode) => oldFile('{}', mode).file)
    expect(await (await actor()).run(spawns, files)).toEqual([files[2]])
  })
})

describe('a backup follows its file', () => {
  test.each(Object.keys(writers))('through %s, which does not ask for one', async (name) => {
    const { file } = oldFile('{}')
    await jsonFile(file, { backup: true }).write({ KEY: 'hunter2' })
    await writers[name](file)
    expect(text(`${file}.last-good`)).toBe(text(file))
    expect(text(file)).not.toContain('hunter2')
  })

  test('when that is deleted', async () => {
    const { dir, file } = oldFile('{}')
    await jsonFile(file, { backup: true }).write({ KEY: 'hunter2' })
    await transformFile(file, (_, context) => context.remove())
    expect(names(dir)).toEqual([])
  })

  test('but not a call that finds it damaged and leaves it', async () => {
    const { file } = oldFile('{}')
    await jsonFile(file, { backup: true }).write({ n: 1 })
    fs.writeFileSync(file, '{"n"')
    await transformFile(file, () => {})
    expect(JSON.parse(text(`${file}.last-good`))).toEqual({ n: 1 })
  })
})

testWith(procfs)('a name for an open file is refused, and what goes there later is not lost', () => {
  const { dir, file } = oldFile('earlier\n')
  const fd = fs.openSync(file, 'a')
  fs.symlinkSync(`/dev/fd/${fd}`, join(dir, 'link'))
  for (const path of [`/proc/self/fd/${fd}`, join(dir, 'link')])
    expect(() => writeFileSync(path, 'report\n')).toThrow(/EINVAL.*stands for an open file/)
  fs.writeSync(fd, 'later\n')
  fs.closeSync(fd)
  expect([text(file), names(dir)]).toEqual(['earlier\nlater\n', ['file', 'link']])
})

describe('a writer that is killed before its rename', () => {
  const check = testWith(posix, program('git'))

  async function stagedByGit(write, isNaive = false) {
    const { dir: cwd, file } = oldFile('{"key":"hunter2"}')
    execFileSync('sh', ['-c', 'git init -q && echo file > .gitignore'], { cwd })
    const writer = await actor()
    await writer.run((x, isNaive) => {
      x.intercept(({ name, path }, proceed) => {
        if (name === 'fsync') process.kill(process.pid, 'SIGKILL')
        return isNaive && name === 'write' && path.endsWith('.gitignore') ? 2 : proceed()
      })
    }, isNaive)
    await expect(writer.run(write, file)).rejects.toMatchObject({ code: 'DIED' })
    return spawnSync('sh', ['-c', 'git add -A; git grep --cached -l hunter2'], { cwd, encoding: 'utf8' })
      .stdout
  }
  const edit = (x, file) => x.json.mutate(file, (doc) => ({ ...doc, n: 1 }))

  check('leaves git no copy of an ignored secret', async () => {
    for (const write of [edit, (x, file) => x.file.writeFile(file, 'hunter2')])
      expect(await stagedByGit(write)).toBe('')
  })

  check('control: without its .gitignore, the stage is added', async () => {
    expect(await stagedByGit(edit, true)).toContain('.file.stage/')
  })
})
