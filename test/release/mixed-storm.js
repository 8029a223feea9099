import { spawnSync } from 'node:child_process'
import { expect } from 'vitest'

/** Runs `npm run stress` with these other kinds of process. Fails unless each got updates through, and none was lost. */
export function mixedStorm(kinds, backend, seconds, env = process.env) {
  const flags = ['--backend', backend, '--duration', seconds, ...kinds.flatMap((kind) => ['--with', kind])]
  const { status, stdout, stderr } = spawnSync(process.execPath, ['benchmarks/dist/stress.js', ...flags], {
    encoding: 'utf8',
    env,
  })
  expect(status, stdout + stderr).toBe(0)
  for (const kind of ['current', ...kinds]) expect(stdout).toContain(` by ${kind}`)
}
