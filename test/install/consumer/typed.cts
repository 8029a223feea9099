import writeFileAtomic = require('@x/atomic-file/compat')

import { mutate } from '@x/atomic-json'
import { type LockOptions, withLock } from '@x/lock'

const options: writeFileAtomic.Options = { mode: 0o600 }
const lock: LockOptions = { timeout: undefined }
writeFileAtomic.sync('data.json', '{}', options)
export const done = [
  writeFileAtomic('data.json', '{}'),
  withLock('data', () => mutate('data.json', () => {}), lock),
]
// @ts-expect-error: the types are real, and not `any`
writeFileAtomic(1)
