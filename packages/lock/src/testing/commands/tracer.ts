import { spawnSync } from 'node:child_process'
import { join } from 'node:path'
import source from './tracer.c'

/** The tracer's path; or, where only Node programs can be seen, the reason. */
export interface Sight {
  tracer?: string
  lack?: string
}

/** Builds the tracer in `home`, and tries it. */
export function buildTracer(home: string): Sight {
  if (process.platform !== 'linux') return { lack: 'other programs need Linux' }
  const [compiler, tracer] = [process.env.CC || 'cc', join(home, 'tracer')]
  const built = spawnSync(compiler, ['-x', 'c', '-o', tracer, '-'], { input: source, encoding: 'utf8' })
  if (built.status !== 0) {
    const why = built.stderr?.match(/.*error.*/)?.[0] ?? built.error?.message ?? `status ${built.status}`
    return {
      lack: `other programs need a C compiler, and "${compiler}" did not work (${why}). Install one, or set CC`,
    }
  }
  const tried = spawnSync(tracer, [home, '/bin/sh', '-c', ':'], { stdio: ['ignore', 'pipe', 'pipe', 'pipe'] })
  if (tried.status === 0) return { tracer }
  return { lack: `other programs cannot be traced (${tried.error?.message ?? String(tried.stderr).trim()})` }
}
