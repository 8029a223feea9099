// node run.js RELEASES
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { pinDirectory } from '@x/atomic-file'

// The pin comes before the first import, and lasts until this process ends, however it ends.
const release = await pinDirectory(process.argv[2], { label: 'example app' })
await import(pathToFileURL(join(release.path, 'main.js')).href)
