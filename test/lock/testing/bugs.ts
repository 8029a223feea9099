// Three bugs that people have met, each as a regression test that takes the code before its fix or after.
import assert from 'node:assert/strict'
import fs from 'node:fs'
import { join } from 'node:path'
import { explore, race } from '@x/lock/testing'
import { scratch } from '../../support/scratch.js'

export const fixture = (name) => new URL(`fixtures/${name}.js`, import.meta.url)

/** Options for workers in a new directory, which holds just these files at the start of each trial. */
export function inDirectory(files = {}) {
  const cwd = scratch()
  const before = () => {
    for (const name of fs.readdirSync(cwd)) fs.rmSync(join(cwd, name), { recursive: true })
    for (const [name, text] of Object.entries<string>(files)) fs.writeFileSync(join(cwd, name), text)
  }
  return { place: { cwd, before }, read: (name) => fs.readFileSync(join(cwd, name), 'utf8') }
}

export const bugs = {
  'the lost update of env.json'(fixed, more = {}) {
    const { place, read } = inDirectory({ 'env.json': '{}' })
    const invariant = () => assert(Object.keys(JSON.parse(read('env.json'))).length === 2, 'BUG')
    return explore({ module: fixture('env-set'), data: { fixed }, ...place, invariant, ...more })
  },
  "proper-lockfile's double takeover"(fixed, more = {}) {
    const { place } = inDirectory({ data: '' })
    const before = () => {
      place.before()
      fs.mkdirSync(join(place.cwd, 'data.lock'))
      fs.utimesSync(join(place.cwd, 'data.lock'), 1e9, 1e9)
    }
    const invariant = ({ results }) => {
      const values = results.map(({ value }) => value)
      assert(!values.includes('beside another'), 'BUG')
      assert(values.includes('alone'))
    }
    return explore({ module: fixture('take-over'), data: { fixed }, ...place, before, invariant, ...more })
  },
  'a torn snapshot'(fixed, more = {}) {
    const { place, read } = inDirectory({ 'snapshot.sh': 'export A="old"\n' })
    const invariant = ({ results }) => {
      for (const text of [read('snapshot.sh'), results.at(-1).value])
        assert.match(text, /^export A="(old|new)"\n$/, 'BUG')
    }
    return explore({ module: fixture('snapshot'), data: { fixed }, ...place, kill: true, invariant, ...more })
  },
}

/** The manual's two recipes for `race`. Each gives, for every trial, whether its test passes. */
export const recipes = {
  async 'all read before any writes'(fixed, trials) {
    const { place, read } = inDirectory({ count: '0' })
    const passes = []
    await race({
      module: fixture('counter'),
      data: { lock: fixed && 'ours' },
      ...place,
      trials,
      during: (racers) => Promise.all(racers.map((racer) => racer.reachedOrBlocked('read'))),
      after: () => passes.push(read('count') === '4'),
    })
    return passes
  },
  async 'a writer is killed half way'(fixed, trials) {
    const { place, read } = inDirectory({ 'snapshot.sh': 'export A="old"\n' })
    const passes = []
    await race({
      module: fixture('snapshot'),
      data: { fixed },
      ...place,
      processes: 1,
      trials,
      during: ([writer]) => writer.reached('half written').then(() => writer.kill()),
      after: () => passes.push(read('snapshot.sh').endsWith('"\n')),
    })
    return passes
  },
}
