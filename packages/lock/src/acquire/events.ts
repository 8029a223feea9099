import type { Channel } from 'node:diagnostics_channel'
import type { Hold } from './hold.js'

let channel: Channel | undefined

/** Tells the diagnostics channel `x-lock`, from which a test learns exactly when a worker is blocked. */
export function publish(event: 'wait' | 'wait-end' | 'hold' | 'release', { key, mode, permits }: Hold): void {
  channel ??= process.getBuiltinModule('node:diagnostics_channel').channel('x-lock')
  if (channel.hasSubscribers) channel.publish({ event, key, mode, permits })
}
