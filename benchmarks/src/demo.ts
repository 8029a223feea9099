// `npm start`: real processes race on a real file, the naive way and ours.
import { readdirSync, readFileSync, statSync } from 'node:fs'
import { basename, dirname } from 'node:path'
import { parseArgs } from 'node:util'
import { read } from '@x/atomic-json'
import { BACKENDS } from './contenders.js'
import { countOf, sampleText } from './documents.js'
import { inSetting, type Setting, userPath } from './setting.js'
import { type Spawned, withWorkers } from './spawned.js'
import { now } from './tasks.js'
import { command, figure, printTable, progress } from './terminal.js'

const PROCESSES = 8

async function contentOf(file: string | undefined): Promise<Buffer> {
  if (file === undefined) return Buffer.from(sampleText(1024))
  const document = await read(userPath(file))
  if (typeof document !== 'object' || document === null)
    throw new Error(`${file} must hold an object or an array`)
  return readFileSync(userPath(file))
}

async function race(
  name: string,
  workers: Spawned[],
  { newFile }: Setting,
  content: Buffer,
  each: number,
): Promise<string[]> {
  progress(`Racing: ${name}`)
  const label = name === 'naive' ? 'naive: read, patch, rename' : `@x/atomic-json, ${name}`
  const path = newFile(content)
  const before = countOf(await read(path))
  await Promise.all(workers.map((worker) => worker.run('prepare', name, path)))
  const began = now()
  const ends = await Promise.allSettled(
    workers.map((worker) => worker.run('loop', name, path, { most: each })),
  )
  const seconds = (now() - began) / 1000
  const failure = ends.find((end) => end.status === 'rejected')
  if (failure && name === 'naive') return [label, '', '', '', '', 'JSON.parse cannot read this file']
  if (failure) throw failure.reason

  const made = each * workers.length
  const lost = made - (countOf(await read(path)) - before)
  const mode = (statSync(path).mode & 0o777).toString(8).padStart(4, '0')
  const left = readdirSync(dirname(path)).filter((entry) => entry !== basename(path))
  const kernel = name === 'flock' || name === 'fcntl' ? " (a kernel lock's file stays)" : ''
  return [
    label,
    figure(made),
    String(lost),
    figure(made / seconds),
    mode,
    left.length > 0 ? left.join(' ') + kernel : 'nothing',
  ]
}

command(async () => {
  const { positionals, values } = parseArgs({
    allowPositionals: true,
    options: { help: { type: 'boolean' } },
  })
  if (values.help || positionals.length > 1) {
    console.log('Usage: npm start [-- FILE.json]\n\nRaces processes on a copy of FILE.json, or on a sample.')
    return values.help ?? false
  }
  const content = await contentOf(positionals[0])
  // A large file gets fewer updates, so that the race still takes seconds.
  const each = Math.max(2, Math.min(100, Math.floor(4e6 / content.length)))
  console.log(
    `${PROCESSES} processes each update one JSON file ${each} times. Ours also syncs every update to disk.\n`,
  )

  const rows = await inSetting(undefined, ['naive', ...BACKENDS], (setting) =>
    withWorkers(PROCESSES, async (workers) => {
      const all: string[][] = []
      for (const name of setting.available) all.push(await race(name, workers, setting, content, each))
      return all
    }),
  )
  printTable(['', 'updates made', 'updates lost', 'per second', 'mode', 'left beside it'], rows)
  return rows.slice(1).every(([, , lost]) => lost === '0')
})
