import { execFile, execFileSync } from 'node:child_process'
import { readFileSync, writeFileSync } from 'node:fs'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import { BACKENDS, isRetuned, PEERS, WRITERS } from '../contenders.js'
import { sampleText } from '../documents.js'
import { type Figures, figuresOf, spreadOf } from '../figures.js'
import { type Spawned, withWorkers } from '../spawned.js'
import { now, type Sample } from '../tasks.js'
import { assertNoneLost, interleave, type Run, type Work } from './work.js'

const withOnePeer = ({ available, rivals }: Run): string[] =>
  [...available, ...rivals].filter((name) => name !== 'sqlite' && !isRetuned(name))
const withOneBackend = (run: Run): string[] =>
  withOnePeer(run).filter((name) => !BACKENDS.slice(1).includes(name))

/** Each contender has a process of its own, so that none runs under another's patches or compiled code. */
function inOwnProcess(
  name: string,
  contendersOf: (run: Run) => string[],
  bytes: number,
  once: (
    worker: Spawned,
    contender: string,
    path: string,
    scale: number,
  ) => Promise<Sample & { extra?: number }>,
  updates = true,
): Work {
  return {
    name,
    measure(run) {
      const [contenders, text] = [contendersOf(run), sampleText(bytes)]
      return withWorkers(contenders.length, (workers) =>
        interleave(name, contenders, run.rounds, async (contender) => {
          const path = run.newFile(text)
          const sample = await once(
            workers[contenders.indexOf(contender)] as Spawned,
            contender,
            path,
            run.scale,
          )
          if (updates) assertNoneLost(contender, path, sample.latencies.length + (sample.extra ?? 0))
          return figuresOf([sample])
        }),
      )
    },
  }
}

const updating = (name: string, contendersOf: (run: Run) => string[], bytes: number): Work =>
  inOwnProcess(name, contendersOf, bytes, (worker, contender, path, scale) =>
    worker.run('alone', contender, path, 'update', 600 * scale),
  )

const withoutFloor = (run: Run): string[] => withOneBackend(run).filter((name) => name !== 'floor')

/** What a new process runs, as a user would write it. */
const FIRST_UPDATE: Record<string, string> = {
  lockfile: `const { mutate } = await import('@x/atomic-json')
    await mutate(path, (document) => { document.raceCount++ })`,
  [PEERS[0] as string]: `const [{ lock }, { default: write }] = await Promise.all([import('proper-lockfile'), import('write-file-atomic')])
    const release = await lock(path, { retries: { forever: true, minTimeout: 10, maxTimeout: 10 } })
    const document = JSON.parse(process.getBuiltinModule('fs').readFileSync(path, 'utf8'))
    document.raceCount++
    await write(path, JSON.stringify(document, null, 2))
    await release()`,
}

function firstUpdate(contender: string, run: Run): Figures {
  const script = `const [, path] = process.argv, began = process.uptime()
    ${FIRST_UPDATE[contender]}
    process.getBuiltinModule('fs').writeSync(1, String((process.uptime() - began) * 1000))`
  const [path, cwd] = [run.newFile(sampleText(1024)), fileURLToPath(new URL('.', import.meta.url))]
  const times = Array.from({ length: Math.ceil(8 * run.scale) }, () =>
    Number(execFileSync(process.execPath, ['--input-type=module', '-e', script, path], { cwd })),
  )
  assertNoneLost(contender, path, times.length)
  return spreadOf(times)
}

/** Short-lived commands, eight at a time, each timed from its start to its exit. */
async function wholeProcesses(contender: string, run: Run): Promise<Figures> {
  const script = `const [, path] = process.argv\n${FIRST_UPDATE[contender]}`
  const [path, cwd] = [run.newFile(sampleText(1024)), fileURLToPath(new URL('.', import.meta.url))]
  const [times, began] = [[] as number[], now()]
  const oneAfterAnother = async (): Promise<void> => {
    for (let count = 0; count < 4 * run.scale; count++) {
      const start = now()
      await promisify(execFile)(process.execPath, ['--input-type=module', '-e', script, path], { cwd })
      times.push(now() - start)
    }
  }
  await Promise.all(Array.from({ length: 8 }, oneAfterAnother))
  assertNoneLost(contender, path, times.length)
  return { perSecond: (1000 * times.length) / (now() - began), ...spreadOf(times) }
}

export const MANY_FILES = '670 files at once'

/** The drop-in beside its original. Each run replaces files that exist, in one directory. */
const manyFiles: Work = {
  name: MANY_FILES,
  measure: (run) =>
    withWorkers(WRITERS.length, (workers) =>
      interleave(MANY_FILES, WRITERS, run.rounds, async (writer) => {
        const [first, text] = [run.newFile(''), sampleText(1024)]
        const paths = Array.from({ length: 670 }, (_, index) => `${first}.${index}`)
        for (const path of paths) writeFileSync(path, '{}')
        const sample = await (workers[WRITERS.indexOf(writer)] as Spawned).run(
          'writeAll',
          writer,
          paths,
          text,
        )
        if (paths.some((path) => readFileSync(path, 'utf8') !== text))
          throw new Error(`${writer} lost a write`)
        return figuresOf([sample])
      }),
    ),
}

export const oneProcess: Work[] = [
  inOwnProcess(
    'acquire and release',
    (run) => withOnePeer(run).filter((name) => !name.startsWith('atomically')),
    0,
    (worker, name, path, scale) => worker.run('alone', name, path, 'lock', 400 * scale),
    false,
  ),
  updating('mutate 1 KB', withOnePeer, 1024),
  updating('mutate 1 MB', withOneBackend, 1e6),
  updating('mutate 10 MB', withOneBackend, 1e7),
  inOwnProcess('1,000 concurrent calls', withoutFloor, 1024, (worker, name, path, scale) =>
    worker.run('burst', name, path, 1000, 600 * scale),
  ),
  manyFiles,
  inOwnProcess('stall, 1 KB', withoutFloor, 1024, (worker, name, path, scale) =>
    worker.run('stall', name, path, 500 * scale),
  ),
  inOwnProcess('stall, 10 MB', withoutFloor, 1e7, (worker, name, path, scale) =>
    worker.run('stall', name, path, 500 * scale),
  ),
  {
    name: 'import and first mutate',
    measure: (run) =>
      interleave('import and first mutate', Object.keys(FIRST_UPDATE), run.rounds, async (name) =>
        firstUpdate(name, run),
      ),
  },
  {
    name: 'whole commands',
    measure: (run) =>
      interleave('whole commands', Object.keys(FIRST_UPDATE), run.rounds, (name) =>
        wholeProcesses(name, run),
      ),
  },
]
