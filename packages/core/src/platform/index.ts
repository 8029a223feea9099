import { shared } from '../registry.js'
import { darwin } from './darwin.js'
import { linux } from './linux.js'
import type { Platform } from './platform.js'
import { posix } from './posix.js'
import { windows } from './windows.js'

const PLATFORMS: Record<string, Platform> = { linux, android: linux, darwin, win32: windows }

/** A test can make every copy in its thread act as another system. */
const pretence = shared<{ choose?: (all: typeof PLATFORMS, plain: Platform) => Platform }>('platform', {})

/** The system that we run on. */
export function platform(): Platform {
  return pretence.choose?.(PLATFORMS, posix) ?? PLATFORMS[process.platform] ?? posix
}
