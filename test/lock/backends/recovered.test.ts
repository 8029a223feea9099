import { acquire, inspect, tryAcquire, withLock } from '@x/lock'
import { describe, expect } from 'vitest'
import { testWith } from '../../support/needs.js'
import { factories, holder, needs, place } from './support.js'

const cases = Object.keys(factories).flatMap((name) => [
  { name, options: {} },
  { name, options: { label: 'unused' } },
  ...(name === 'flock' || name === 'fcntl' ? [{ name, options: { mode: 'shared' as const } }] : []),
])

describe.each(cases)('$name, with $options', ({ name, options }) => {
  testWith(...needs[name])(
    "a call that gets only some of its locks leaves a holder's death as news",
    async () => {
      const { dir } = place()
      const [first, second] = [`${dir}/a`, `${dir}/b`]
      const backend = factories[name]()
      const killed = holder(name)
      await killed.call('take', first, { label: 'killed' })
      await killed.kill()
      await using _ = await acquire(second, { backend })

      expect(await tryAcquire([first, second], { backend, ...options })).toBeNull()
      expect((await inspect(first, { backend })).locked).toBe(false)
      const recovered = () => withLock(first, (lock) => lock.recovered, { backend })
      expect([await recovered(), await recovered()]).toEqual([true, false])
    },
  )
})
