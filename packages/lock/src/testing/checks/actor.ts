import { codeOf } from '@x/core'
import { ownModule } from '../load.js'
import type { Surroundings } from '../race-types.js'
import { Worker } from '../worker.js'

/** How long a waiter is given to get in where it must not. */
export const WATCH_MS = 200

export function ensure(condition: unknown, otherwise: string): void {
  if (!condition) throw new Error(otherwise)
}

/** A process that uses the backend under test. `what` names a lock in the message of a failure. */
export class Actor extends Worker {
  /** The lock of the check that is running. */
  target = ''

  constructor(surroundings: Surroundings) {
    super(ownModule('#testing-actor'), surroundings)
  }

  /** Waits for as long as it takes, unless `options` say otherwise. Gives `recovered`. */
  take(options?: object): Promise<boolean> {
    return this.call('take', this.target, { timeout: Infinity, ...options })
  }

  async mustGet(what: string, options?: object, target = this.target): Promise<void> {
    ensure(await this.call('tryTake', target, options), `${what} was refused`)
  }

  async mustNotGet(what: string, options?: object): Promise<void> {
    ensure(!(await this.call('tryTake', this.target, options)), `${what} was granted`)
  }

  async mustQueue(options?: object): Promise<void> {
    ensure(await this.call('queue', this.target, options), 'a lock that is held was granted again')
  }

  mustTimeOut(what: string, options?: object, method = 'take'): Promise<void> {
    return this.mustFail(what, 'ELOCKTIMEOUT', method, { ...options, timeout: WATCH_MS })
  }

  async mustFail(what: string, code: string, method: string, options?: object): Promise<void> {
    const codeIn = (error: Error): string => codeOf(error) ?? error.message
    const got = await this.call(method, this.target, options).then(() => 'success', codeIn)
    ensure(got === code, `${what} must end in ${code}; got ${got}`)
  }
}
