// `x-lock doctor`: races real processes in a directory, with each backend that keeps its locks there.
import { statSync } from 'node:fs'
import { arch, release, type } from 'node:os'
import { join, resolve } from 'node:path'
import { badArgument, codeOf, diskType, locate, runAsync } from '@x/core'
import manifest from '../../package.json' with { type: 'json' }
import { EXCLUDES, LOSES_NOTHING, RECOVERS } from '../testing/checks/exclusive.js'
import { Suite } from '../testing/suite.js'
import type { Invocation } from './arguments.js'
import { EXIT } from './report.js'

const BACKENDS = ['lockfile', 'flock', 'fcntl', 'advisory']
const QUESTIONS = { excludes: EXCLUDES, recovers: RECOVERS, losesNothing: LOSES_NOTHING }
const HEADINGS = ['backend', 'excludes', 'recovers', 'loses nothing']

type Question = keyof typeof QUESTIONS

type Finding = { backend: string } & (
  | { available: false; reason: string }
  | ({ available: true; takeoverMs: number | undefined; problems: string[] } & Record<Question, boolean>)
)

interface Diagnosis {
  version: string
  system: string
  runtime: string
  directory: string
  disk: { type: string; local: boolean }
  backends: Finding[]
}

export async function doctor({ targets: [given], flags }: Invocation): Promise<number> {
  const directory = resolve(given)
  if (!statSync(directory, { throwIfNoEntry: false })?.isDirectory())
    throw badArgument(`DIR must be a directory that exists; got "${given}"`)

  const diagnosis = await examine(directory, flags.backend ?? BACKENDS)
  console.log(flags.json ? JSON.stringify(diagnosis, undefined, 2) : describe(diagnosis))
  const tried = diagnosis.backends.filter((finding) => finding.available)
  if (tried.length === 0) return EXIT.unavailable
  return tried.some(({ problems }) => problems.length > 0) ? EXIT.failed : 0
}

async function examine(directory: string, names: string[]): Promise<Diagnosis> {
  const backends: Finding[] = []
  for (const name of names) backends.push(await tryBackend(name, directory))
  const { bun, deno, node } = process.versions
  const { io } = await runAsync(locate(join(directory, 'file'), false, false))
  return {
    version: manifest.version,
    system: `${type()} ${release()} ${arch()}`,
    runtime: bun ? `Bun ${bun}` : deno ? `Deno ${deno}` : `Node ${node}`,
    directory,
    disk: { type: diskType(directory) ?? 'unknown', local: io.local },
    backends,
  }
}

async function tryBackend(backend: string, directory: string): Promise<Finding> {
  const suite = new Suite(backend, { directory })
  const answers = { excludes: true, recovers: true, losesNothing: true }
  const problems: string[] = []
  try {
    for (const question of Object.keys(QUESTIONS) as Question[]) {
      const verdict = await suite.run(QUESTIONS[question])
      if (typeof verdict === 'string' || !('error' in verdict)) continue
      const { error } = verdict
      if (question === 'excludes' && codeOf(error) === 'ELOCKBACKEND')
        return { backend, available: false, reason: error.message }
      answers[question] = false
      problems.push(`${QUESTIONS[question].name}: ${error.message}`)
    }
    const takeoverMs = answers.recovers ? await suite.takeoverMs() : undefined
    return { backend, available: true, ...answers, takeoverMs, problems }
  } finally {
    await suite.close()
  }
}

function describe({ version, system, runtime, directory, disk, backends }: Diagnosis): string {
  const say = (answer: boolean): string => (answer ? 'yes' : 'NO')
  const rows = backends.map((finding) => {
    if (!finding.available) return [finding.backend, 'not available']
    const time = finding.takeoverMs === undefined ? '' : `, in ${finding.takeoverMs} ms`
    return [finding.backend, say(finding.excludes), say(finding.recovers) + time, say(finding.losesNothing)]
  })
  const widths = [Math.max(8, ...backends.map(({ backend }) => backend.length)), 8, 16]
  const line = (cells: string[]): string => cells.map((cell, at) => cell.padEnd(widths[at] ?? 0)).join('  ')
  const notes = backends.flatMap((finding) =>
    (finding.available ? finding.problems : [finding.reason]).map((text) => `${finding.backend}: ${text}`),
  )
  return [
    `x-lock ${version} on ${system}, ${runtime}`,
    `${directory} is on ${disk.local ? 'a local disk' : 'a disk that others may share'} (type ${disk.type})`,
    '',
    ...[HEADINGS, ...rows].map((cells) => line(cells).trimEnd()),
    '',
    ...notes,
    'Every process ran on this machine, so this does not show that two machines exclude each other.',
  ].join('\n')
}
