import { execFileSync } from 'node:child_process'
import { join } from 'node:path'

/** The variables under which a Node process, and its children, meet a simulated macOS. Builds in `directory`. */
export function macosEnv(directory) {
  const library = join(directory, 'macos.so')
  execFileSync('gcc', ['-shared', '-fPIC', '-o', library, join(import.meta.dirname, 'macos.c')])
  return {
    LD_PRELOAD: library,
    NODE_OPTIONS: `--require ${JSON.stringify(join(import.meta.dirname, 'macos.cjs'))}`,
  }
}
