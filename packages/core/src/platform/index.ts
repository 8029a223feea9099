import { darwin } from './darwin.js'
import { linux } from './linux.js'
import type { Platform } from './platform.js'
import { posix } from './posix.js'
import { windows } from './windows.js'

const PLATFORMS: Partial<Record<NodeJS.Platform, Platform>> = {
  linux,
  android: linux,
  darwin,
  win32: windows,
}

/** The system that we run on. */
export function platform(): Platform {
  return PLATFORMS[process.platform] ?? posix
}
