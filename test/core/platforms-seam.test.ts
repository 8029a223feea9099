// Protocols ask the platform for what they need. Only the seam, and the shell package, know systems by name.
import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { transformSync } from 'esbuild'
import { expect, test } from 'vitest'
import { darwin } from '../../packages/core/src/platform/darwin.js'
import { linux } from '../../packages/core/src/platform/linux.js'
import { posix } from '../../packages/core/src/platform/posix.js'
import { windows } from '../../packages/core/src/platform/windows.js'
import { BRANCHES } from '../platforms/branches.js'

const packages = join(import.meta.dirname, '../../packages')
const NAMING =
  /\b(process|os)\.platform\b|\bplatform\b[^;]*\}=process\b|\bplatform\(\)\.name\b|["'`](win32|darwin|linux|android|Windows_NT|freebsd)["'`]|["'`]\/(proc|sys)\b/gi

/** The places that name a system, but not to choose what to do on this one. */
const EXCUSED = {
  // An owner's name says what made it.
  'core/src/owner/owner.ts': ['platform().name'],
  // The tracer is a program for Linux.
  'lock/src/testing/commands/tracer.ts': ['process.platform', '"linux"'],
  // The database server's system.
  'lock/src/backends/postgres/server.ts': ["'linux'"],
}

/** Comments may explain a system, so they are dropped first. */
const namesIn = (source) => transformSync(source, { loader: 'ts', minifyWhitespace: true }).code.match(NAMING)

test('no source outside the seam names a system', () => {
  const found = readdirSync(packages)
    .filter((name) => name !== 'shell-atomic')
    .flatMap((name) =>
      readdirSync(join(packages, name, 'src'), { recursive: true }).map((path) => `${name}/src/${path}`),
    )
    .map((path) => path.replaceAll('\\', '/'))
    .filter((path) => /\.[cm]?[jt]s$/.test(path) && !path.startsWith('core/src/platform/'))
    .map((path) => [path, namesIn(readFileSync(join(packages, path), 'utf8'))])
  expect(Object.fromEntries(found.filter(([, names]) => names))).toEqual(EXCUSED)
})

test.each([
  'if (process.platform === x) y()',
  'const { pid, platform: name } = process',
  "if (platform().name.startsWith('w')) y()",
  "if (type() === 'Darwin') y()",
  "read('/proc/locks')",
])('control: %s is found', (source) => expect(namesIn(source)).not.toBeNull())

test.each(Object.entries({ linux, darwin, win32: windows }))(
  'each branch of %s names a test that fails without it',
  (system, own) => {
    const members = Object.keys(own).filter((member) => member !== 'name' && own[member] !== posix[member])
    expect(Object.keys(BRANCHES[system]).sort()).toEqual(members.sort())
  },
)
