import { spawnSync } from 'node:child_process'
import { test } from 'vitest'

/** Something that can be installed. Under NO_SKIPS=1 its absence fails the test. */
export const installable = (what, present, remedy) => ({ what, present, remedy, excusable: false })

/** Something that a machine may not grant, such as a privilege. Its absence is always a skip. */
export const grantable = (what, present, remedy) => ({ what, present, remedy, excusable: true })

export const succeeds = (command, ...args) => spawnSync(command, args, { stdio: 'ignore' }).status === 0

export const program = (name, debianPackage = name) =>
  installable(name, succeeds('sh', '-c', 'command -v "$0"', name), `apt-get install ${debianPackage}`)

export const root = grantable('root', process.getuid?.() === 0, 'run as root')
export const procfs = grantable('/proc', process.platform === 'linux', 'run on Linux')
export const posix = grantable(
  'POSIX signals and modes',
  process.platform !== 'win32',
  'run on Linux or macOS',
)
export const namespaces = grantable(
  'PID and mount namespaces',
  succeeds('unshare', '--pid', '--fork', '--mount-proc', 'true'),
  'run as root on Linux, with util-linux',
)

/** `testWith(program('zsh'))(name, fn)` is `test`, skipped by name where a need is not met. */
export function testWith(...needs) {
  const missing = needs.filter((need) => !need.present)
  if (missing.length === 0) return test
  const reason = missing.map(({ what, remedy }) => `needs ${what}: ${remedy}`).join('; ')
  return (name) =>
    test(name, (context) => {
      if (process.env.NO_SKIPS && !missing.some((need) => need.excusable)) throw new Error(reason)
      process.stderr.write(`skipped "${name}": ${reason}\n`)
      context.skip(reason)
    })
}
