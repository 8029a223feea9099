import { readdirSync } from 'node:fs'
import { dirname } from 'node:path'
import { inspect, tryAcquire } from '@x/lock'
import { expect, test } from 'vitest'
import { actors } from './support/actor.js'
import { hold, newTarget, release } from './support/locking.js'

/** Runs in an actor. */
async function takeWithRelay(x, target) {
  const { addressesOf, Relay, settingsFrom, take } = x.require('@x/lock/internal')
  x.run = x.require('@x/lock/core').runAsync
  x.relay = new Relay()
  const settings = {
    ...settingsFrom({ onWait: () => x.say('waiting') }, false, target),
    relay: x.relay,
  }
  x.settings = settings
  x.held = await x.run(take(await x.run(addressesOf([target], settings)), settings))
  return { batons: x.relay.batons.length, recovered: x.held.recovered }
}
const raise = async (x) => void Object.assign(x, { baton: await x.run(x.relay.raise()) })
const nextJoins = (x) => x.run(x.relay.nextJoins())

test('a baton keeps out every writer but those with a relay, who pass it alive or dead', async () => {
  const target = newTarget()
  const [first, second] = await actors(2)
  await first.run(takeWithRelay, target)
  await first.run(raise)
  expect((await inspect(target)).holders).toMatchObject([{ mode: 'exclusive' }])
  await first.run(release)
  expect(await tryAcquire(target)).toBeNull()
  expect(await second.run(takeWithRelay, target)).toEqual({ batons: 1, recovered: false })
  await second.run(release)
  await first.kill()
  expect(await second.run(takeWithRelay, target)).toEqual({ batons: 1, recovered: false })
  await second.run(raise)
  await second.run(release)
  await second.run((x) => x.run(x.baton.close()))
  await (await tryAcquire(target)).release()
  expect(readdirSync(dirname(target))).toEqual([])
})

test('a holder can tell whether the next waiter has a relay, and one attempt can pass the queue', async () => {
  const target = newTarget()
  const [first, second, outsider] = await actors(3)
  await outsider.run(hold, target)
  const turns = []
  for (const each of [first, second]) {
    turns.push(each.run(takeWithRelay, target))
    await each.heard('waiting')
  }
  await outsider.run(release)
  await turns[0]
  outsider.run(hold, target)
  await outsider.heard('waiting')
  expect(await first.run(nextJoins)).toBe(true)
  await first.run(release)
  await turns[1]
  expect(await second.run(nextJoins)).toBe(false)

  await second.run(raise)
  await second.run(release)
  expect(await first.run((x) => x.run(x.relay.retake(x.settings)).then((lock) => lock.mode))).toBe(
    'exclusive',
  )
})
