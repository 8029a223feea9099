// Programs that take no lock: editors, shells and sudo.
import { execFileSync } from 'node:child_process'
import fs from 'node:fs'
import { join } from 'node:path'
import {
  AtomicError,
  appendFile,
  FileError,
  transformFile,
  transformFileSync,
  writeFile,
} from '@x/atomic-file'
import { mutate, mutateSync, transaction } from '@x/atomic-json'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { intercept } from '../../fixtures/intercept.js'
import { grantable, posix, program, root, succeeds, testWith } from '../../support/needs.js'
import { scratch } from '../../support/scratch.js'
import { modeOf, NOBODY, names, oldFile, ownerOf, text } from '../support.js'

/** Each calls `meanwhile` between its read and its commit. */
const changers = {
  transformFile: (file, meanwhile) => transformFile(file, () => [meanwhile(), '{"n":9}'][1]),
  transformFileSync: async (file, meanwhile) => transformFileSync(file, () => [meanwhile(), '{"n":9}'][1]),
  'a removal': (file, meanwhile) => transformFile(file, (_, context) => [meanwhile(), context.remove()][1]),
  mutate: (file, meanwhile) => mutate(file, async () => [meanwhile(), { n: 9 }][1]),
  mutateSync: async (file, meanwhile) => mutateSync(file, () => [meanwhile(), { n: 9 }][1]),
  transaction: (file, meanwhile) =>
    transaction([oldFile('{"n":1}').file, file], (docs) => void [meanwhile(), docs[0].n++, docs[1].n++]),
}

const saves = {
  'in place, at the same size': (file) => fs.writeFileSync(file, '{"n":2}'),
  'in place, with the old time': (file) => {
    fs.writeFileSync(file, '{"n":2}')
    fs.utimesSync(file, 1000, 1000)
  },
  'by a rename': (file) => {
    fs.writeFileSync(`${file}~`, '{"n":2}')
    fs.renameSync(`${file}~`, file)
  },
}

describe.each(Object.entries(changers))('%s', (_, change) => {
  test.each(Object.keys(saves))('does not overwrite a save made %s', async (how) => {
    for (const age of ['new', 'old']) {
      const { dir, file } = oldFile('{"n":1}')
      if (age === 'old') fs.utimesSync(file, 1000, 1000)
      const error = await change(file, () => saves[how](file)).catch((error) => error)
      expect(error).toBeInstanceOf(FileError)
      expect(error).toMatchObject({ code: 'EFILECHANGED', path: file })
      expect([error.committed, names(dir), text(file)]).toEqual([undefined, ['file'], '{"n":2}'])
    }
  })

  test('does not bring back a file that was deleted', async () => {
    const { dir, file } = oldFile('{"n":1}')
    await expect(change(file, () => fs.rmSync(file))).rejects.toMatchObject({ code: 'EFILECHANGED' })
    expect(names(dir)).toEqual([])
  })
})

test('control: a read and a write under the lock overwrite the save', async () => {
  const { file } = oldFile('read')
  const read = text(file)
  fs.writeFileSync(file, 'saved')
  await writeFile(file, `${read} and changed`, { lock: true })
  expect(text(file)).toBe('read and changed')
})

test('a file that was created meanwhile is not replaced by the defaults', async () => {
  const file = join(scratch(), 'file')
  const creating = mutate(file, () => fs.writeFileSync(file, '{"mine":1}'), { initial: {} })
  expect(await creating).toEqual({ mine: 1 })
  expect(text(file)).toBe('{"mine":1}')
})

testWith(posix)('a save of the same bytes is no change, and a new mode is kept', async () => {
  const { file } = oldFile('old')
  await transformFile(file, () => {
    fs.writeFileSync(file, 'old')
    fs.chmodSync(file, 0o600)
    return 'new'
  })
  expect([text(file), modeOf(file)]).toEqual(['new', 0o600])
})

test.each([
  ['mutate', (file) => mutate(file, (doc) => ({ ...doc, n: 1 }), { initial: {} })],
  ['transformFile', (file) => transformFile(file, (text) => text.replace('}', ',"n":1}'))],
])('%s waits for the write that follows a truncation', async (_, change) => {
  const { file } = oldFile('{"kept":0}')
  const fd = fs.openSync(file, 'w')
  // The file was not born empty, whatever the grain of the disk's clock.
  const later = Date.now() / 1000 + 0.02
  fs.futimesSync(fd, later, later)
  let reads = 0
  onTestFinished(
    intercept(({ name, path }, proceed) => {
      if (name === 'open' && path === file && ++reads === 2) fs.writeSync(fd, '{"kept":1}')
      return proceed()
    }),
  )
  await change(file)
  fs.closeSync(fd)
  expect(JSON.parse(text(file))).toEqual({ kept: 1, n: 1 })
})

describe('remove()', () => {
  test('deletes the file, whether or not it is returned', async () => {
    for (const remove of [(_, context) => context.remove(), (_, context) => void context.remove()]) {
      const { dir, file } = oldFile()
      expect([await transformFile(file, remove), names(dir)]).toEqual([{ changed: true }, []])
      expect(await transformFile(file, remove)).toEqual({ changed: false })
    }
  })

  test('beside new content is refused', async () => {
    const { file } = oldFile()
    const both = transformFile(file, (_, context) => [context.remove(), 'new'][1])
    await expect(both).rejects.toMatchObject({ code: 'ERR_INVALID_RETURN_VALUE' })
    expect(text(file)).toBe('old')
  })
})

describe('preserve', () => {
  const probe = 'f=$(mktemp); setfacl -m u:1:r "$f" && setfattr -n user.a -v b "$f"; s=$?; rm "$f"; exit $s'
  const acls = grantable(
    'a disk with ACLs and extended attributes',
    succeeds('sh', '-c', probe),
    'set TMPDIR',
  )
  const check = testWith(program('setfacl', 'acl'), program('setfattr', 'attr'), acls)
  const attributes = (file) =>
    execFileSync('sh', ['-c', 'getfacl -cnp "$0"; getfattr -d --absolute-names "$0"', file], {
      encoding: 'utf8',
    })

  function shared() {
    const { file } = oldFile('{}', 0o600)
    execFileSync('setfacl', ['-m', `u:${NOBODY}:rw`, file])
    execFileSync('setfattr', ['-n', 'user.note', '-v', 'kept', file])
    return file
  }

  check('keeps an ACL and extended attributes, through every writer', async () => {
    const file = shared()
    const before = attributes(file)
    const options = { preserve: true }
    for (const write of [
      () => writeFile(file, '{"n":1}', options),
      () => mutateSync(file, () => ({ n: 2 }), options),
      () => transaction([oldFile('{}').file, file], (docs) => void docs[1].n++, options),
    ]) {
      await write()
      expect(attributes(file)).toBe(before)
    }
    expect(JSON.parse(text(file))).toEqual({ n: 3 })
  })

  check('control: without it the extended attributes are lost', async () => {
    const file = shared()
    await writeFile(file, 'new')
    expect(attributes(file)).not.toContain('user.note')
  })

  testWith(posix)('does not let the tool undo the fence', async () => {
    const { dir, file } = oldFile()
    const stage = join(dir, '.file.stage')
    const swept = () => [fs.rmSync(join(stage, names(stage)[0])), 'new'][1]
    await expect(transformFile(file, swept, { preserve: 'try' })).rejects.toMatchObject({ code: 'ELOCKLOST' })
    expect(text(file)).toBe('old')
  })
})

testWith(root)("what is created under sudo in the user's directory is the user's", async () => {
  const [home, elsewhere] = [scratch(), scratch()]
  fs.chownSync(home, NOBODY, NOBODY)
  for (const name of ['SUDO_UID', 'SUDO_GID']) vi.stubEnv(name, String(NOBODY))
  onTestFinished(() => void vi.unstubAllEnvs())
  for (const dir of [home, elsewhere]) {
    await mutate(join(dir, '.config/app/new.json'), () => {}, { initial: {} })
    await writeFile(join(dir, 'plain'), '')
    await appendFile(join(dir, 'logs/log'), 'a\n')
    await transaction([join(dir, 'a'), join(dir, 'b')], (docs) => docs.fill([1]), { initial: [] })
    const owners = fs.readdirSync(dir, { recursive: true }).map((name) => ownerOf(join(dir, name)))
    expect(owners).toEqual(Array(8).fill(dir === home ? [NOBODY, NOBODY] : [0, 0]))
  }
})

test('every error has one base class, and the frame of its caller', async () => {
  const { dir, file } = oldFile('not JSON')
  async function theCaller(call) {
    await call()
  }
  for (const call of [
    () => mutate(file, () => {}),
    () => writeFile(dir, ''),
    () => writeFile(join(file, 'below'), ''),
    () => writeFile(file, '', { mode: 'rw' }),
    () => transformFile(file, () => fs.rmSync(file) ?? 'new'),
  ]) {
    const error = await theCaller(call).catch((error) => error)
    expect(error).toBeInstanceOf(AtomicError)
    expect(error.stack).toContain('theCaller')
  }
})
