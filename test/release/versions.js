import { createRequire } from 'node:module'
import { join } from 'node:path'
import { grantable, testWith } from '../support/needs.js'
import { hasRelease, released, WITHOUT_RELEASE } from './released.js'

const history = grantable(WITHOUT_RELEASE, hasRelease, 'git fetch --unshallow')

/** `test`, for one that needs the last release and whatever else is given. */
export const releaseTest = (...needs) => testWith(history, ...needs)

/** `name` is 'old' or 'current'. */
export function version(name) {
  const dir = released()[name]
  const anchor = join(dir, 'index.js')
  const require = createRequire(anchor)
  return {
    dir,
    /** For `createRequire` in another process. */
    anchor,
    load: (entry) => require(`@x/${entry}`),
    bin: (entry, command) => join(require.resolve(`@x/${entry}/package.json`), '..', 'bin', `${command}.js`),
  }
}

export const BOTH_WAYS = [
  ['old', 'current'],
  ['current', 'old'],
]
