// The installed packages work inside their users' tests.
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { installed, run, TOOLS } from './support.js'

const tool = (name) => join(TOOLS, 'node_modules', name)

test.each(['node', 'jsdom'])('Jest with no transform or flag, in its %s environment', (name) => {
  const config = {
    testRegex: 'jest.spec.cjs',
    testEnvironment: tool(`jest-environment-${name}`),
    testTimeout: 60_000,
  }
  const report = JSON.parse(run(installed(), ['jest', '--json', '--config', JSON.stringify(config)]))
  expect(report).toMatchObject({ numPassedTests: 6, success: true })
})

test('Vitest with fake timers', () => {
  expect(run(installed(), ['vitest', 'run', '--globals', '--testTimeout=60000', 'vitest.spec'])).toContain(
    '1 passed',
  )
})

for (const kind of ['node:test', 'sinon']) {
  test.each(['before', 'after'])(
    `${kind}'s fake timers, from %s loading; then values of another realm`,
    (when) => {
      expect(run(installed(), ['node', 'fake-timers.cjs', kind, when, tool('@sinonjs/fake-timers')])).toBe(
        'done',
      )
    },
  )
}
