import fs from 'node:fs'
import { basename, join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { pinDirectory, pinDirectorySync, publishDirectory } from '@x/atomic-file'
import { inspect } from '@x/lock'
import { describe, expect } from 'vitest'
import { posix, root, testWith } from '../../support/needs.js'
import { scratch } from '../../support/scratch.js'
import { asUser, intercept, NOBODY, names, publish, versions } from '../support.js'

const test = testWith(posix)

describe.each([
  ['pinDirectory', pinDirectory],
  ['pinDirectorySync', async (...args) => pinDirectorySync(...args)],
])('%s', (_, pin) => {
  test('keeps its release until the last pin has gone', async () => {
    const releases = scratch()
    const path = await publish(releases, 'a')
    const [one, two] = [await pin(releases), await pin(releases)]
    expect([one.path, two.path]).toEqual([path, path])
    await one.release()
    await one.release()
    await publish(releases, 'b')
    expect(versions(releases)).toEqual(['a', 'b'])
    await two[Symbol.asyncDispose]()
    await publish(releases, 'c')
    expect(names(releases)).toHaveLength(2)
  })

  test('shows its label, and leaves nothing behind', async () => {
    const releases = scratch()
    const path = await publish(releases, 'a')
    const held = await pin(releases, { label: 'server' })
    const { holders } = await inspect(join(releases, `.${basename(path)}`))
    expect(holders).toMatchObject([{ pid: process.pid, label: 'server' }])
    held[Symbol.dispose]()
    expect(names(releases)).toEqual(['current', basename(path)])
  })

  test('pins the release that contains a file, however that is spelled', async () => {
    const [releases, outside] = [scratch(), scratch()]
    const path = await publish(releases, 'a')
    await publish(releases, 'b', { keep: 1 })
    fs.symlinkSync(outside, join(path, 'out'))
    fs.symlinkSync(path, join(outside, 'in'))
    const url = pathToFileURL(join(path, 'version'))
    for (const containing of [path, url, url.href, join(path, 'out'), join(outside, 'in', 'version')]) {
      const held = await pin(releases, { containing })
      expect(held.path).toBe(path)
      await held.release()
    }
    await expect(pin(releases, { containing: outside })).rejects.toThrow('must be inside a release')
    await expect(pin(releases, { containing: 'file://host/x' })).rejects.toThrow(TypeError)
  })

  test('says so when there is nothing to pin, and creates nothing', async () => {
    const dir = scratch()
    await expect(pin(join(dir, 'releases'))).rejects.toThrow(/^ENOENT.*Publish a release first/)
    expect(names(dir)).toEqual([])

    const first = await publish(dir, 'a')
    const second = await publish(dir, 'b')
    await expect(pin(dir, { containing: first })).rejects.toThrow(/^ENOENT.*was removed/)
    fs.rmSync(second, { recursive: true })
    await expect(pin(dir)).rejects.toThrow(/^ENOENT.*was removed/)
    expect(names(dir)).toEqual(['current'])
  })

  test('moves on when its release is replaced and removed just before the pin', async () => {
    const releases = scratch()
    const next = await publish(releases, 'next')
    const doomed = await publish(releases, 'doomed', { keep: 1 })
    const stop = intercept('mkdir', () => {
      stop()
      fs.rmSync(join(releases, 'current'))
      fs.symlinkSync(basename(next), join(releases, 'current'))
      fs.rmSync(doomed, { recursive: true })
    })
    const held = await pin(releases)
    expect(held.path).toBe(next)
    await held.release()
    expect(names(releases).join()).not.toContain(basename(doomed))
  })

  testWith(root)('explains a directory that it may not write', async () => {
    const releases = scratch()
    await publish(releases, 'a')
    fs.chmodSync(releases, 0o755)
    await expect(asUser(NOBODY, () => pin(releases))).rejects.toThrow(/^EACCES.*must be writable/)
  })
})

test('a program that a build starts can pin that build', async () => {
  const releases = scratch()
  const build = (dir) => pinDirectorySync(releases, { containing: dir }).release()
  const { path } = await publishDirectory(releases, build)
  expect(names(releases)).toEqual(['current', basename(path)])
})

test('a pin that is taken away aborts its signal', async () => {
  const releases = scratch()
  const path = await publish(releases, 'a')
  const held = await pinDirectory(releases)
  fs.rmSync(join(releases, `.${basename(path)}.lock.d`), { recursive: true })
  await new Promise((resolve) => held.signal.addEventListener('abort', resolve))
  expect(held.signal.reason).toMatchObject({ code: 'ELOCKLOST' })
  await held.release()
})
