import { spawnSync } from 'node:child_process'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { scratch } from '../../support/scratch.js'

describe('a TypeScript worker', () => {
  function run(...flags) {
    const dir = scratch()
    const module = join(dir, 'worker.ts')
    writeFileSync(
      module,
      'enum Answer { Yes = 42 }\nexport default (): unknown => [Answer.Yes, process.cwd()]',
    )
    const text = `import('@x/lock/testing')
      .then(({ race }) => race({ module: process.argv[1], cwd: process.argv[2], processes: 1 }))
      .then(({ results }) => console.log(JSON.stringify(results[0].value)), ({ message }) => console.log(message))`
    // The checkout's own configuration would lead tsx to our sources, and not to the built package.
    const env = { ...process.env, TSX_TSCONFIG_PATH: join(dir, 'tsconfig.json') }
    writeFileSync(env.TSX_TSCONFIG_PATH, '{}')
    const args = [...flags, '-e', text, module, dir]
    const { stdout } = spawnSync(process.execPath, args, { encoding: 'utf8', env })
    return { stdout, right: `${JSON.stringify([42, dir])}\n` }
  }

  test.each([['--import', 'tsx'], ['--require=tsx/cjs']])("runs under the parent's %s", (...flags) => {
    const { stdout, right } = run(...flags)
    expect(stdout).toBe(right)
  })

  test('with no loader says how to give it one', () => {
    const flags = process.features.typescript ? ['--no-experimental-strip-types'] : []
    expect(run(...flags).stdout).toContain("NODE_OPTIONS: '--import tsx'")
  })
})
