import { shared } from '../registry.js'
import { darwin } from './darwin.js'
import { linux } from './linux.js'
import type { Platform } from './platform.js'
import { posix } from './posix.js'
import { windows } from './windows.js'

const PLATFORMS: Record<string, Platform> = { linux, android: linux, darwin, win32: windows }

let override: { platform?: Platform } | undefined

/** The system that we run on. */
export function platform(): Platform {
  override ??= shared('platform', () => ({}))
  return override.platform ?? PLATFORMS[process.platform] ?? posix
}

/** For tests: every copy in this thread acts as that system, with these changes. Call it before any lock. */
export function usePlatform(name: string, changes?: Partial<Platform>): void {
  override ??= shared('platform', () => ({}))
  override.platform = { ...(PLATFORMS[name] ?? posix), ...changes }
}
