// The time that a terminal adds to a command, beside that of the usual wrapper: source a snapshot, run the command,
// then `export -p` into a file from mktemp, and mv it into place. With `definitions` and a real rc, the time of
// a whole command beside that of sourcing a plain dump of the same state.
import { spawnSync } from 'node:child_process'
import { existsSync, mkdirSync, mkdtempSync, rmSync, symlinkSync } from 'node:fs'
import { delimiter, join, resolve } from 'node:path'
import { quote, type Shell, terminalScripts } from '@x/shell-atomic'
import { dumps, realRc } from './shell-rc.js'

export interface ShellRow {
  shell: string
  command: string
  /** How many commands, each with a change, had run in the terminal before. */
  after: number
  samples: number
  /** The command alone in a new shell. The other times are on top of this. */
  bareMs: number
  oursAddedMs: number
  wrapperAddedMs: number
  /** Ours over the wrapper's: below 1 is faster. */
  ratio: number
}

interface Target {
  name: string
  shell: Shell
  executable: string
}

/** Turns a command into the script to run. */
type Wrap = (command: string) => string

/** A terminal writes a checkpoint after this many changes. A batch is one such cycle, so its mean includes that. */
const batchSize = 16

/** About the size of a desktop session's environment, and the same on every machine. */
const env = {
  PATH: process.env.PATH,
  HOME: '/nonexistent',
  LANG: 'C.UTF-8',
  ...Object.fromEntries(
    Array.from({ length: 40 }, (_, i) => [`SETTING_${i}`, `/some/ordinary/value/number/${i}`]),
  ),
}

function locate(program: string): string | undefined {
  return (process.env.PATH ?? '')
    .split(delimiter)
    .map((place) => resolve(place, program))
    .find((path) => existsSync(path))
}

function availableShells(dir: string): Target[] {
  const busybox = locate('busybox')
  if (busybox) symlinkSync(busybox, join(dir, 'ash'))
  const candidates: [string, Shell, string | undefined][] = [
    ['bash', 'bash', locate('bash')],
    ['bash 3.2', 'bash', process.env.BASH32],
    ['zsh', 'zsh', locate('zsh')],
    ['dash', 'sh', locate('dash')],
    ['BusyBox ash', 'sh', busybox && join(dir, 'ash')],
  ]
  return candidates.flatMap(([name, shell, executable]) => (executable ? [{ name, shell, executable }] : []))
}

/** Runs a script that must succeed in silence, and returns the milliseconds that it took. */
function timed({ name, executable }: Target, script: string): number {
  const start = performance.now()
  const { status, stderr } = spawnSync(executable, ['-c', script], {
    env,
    stdio: ['ignore', 'ignore', 'pipe'],
  })
  const elapsed = performance.now() - start
  if (status !== 0 || stderr.length > 0) throw new Error(`${name} ended with ${status}: ${stderr}`)
  return elapsed
}

/** Both wrappers, each with its own state, after `history` commands. */
function prepare(target: Target, dir: string, history: number): { ours: Wrap; wrapper: Wrap } {
  mkdirSync(dir)
  const { shell, executable } = target
  const terminal = terminalScripts({ shell, executable, dir: join(dir, 'terminal') })
  const file = quote(join(dir, 'snapshot'))
  const save = `t=$(mktemp ${file}.XXXXXX) && export -p >"$t" && mv -f "$t" ${file}`
  timed(target, terminal.init())
  timed(target, save)
  // The wrapper keeps no history, so only the terminal has to live through one.
  for (let i = 0; i < history; i++) timed(target, terminal.wrap(`export COUNTER=earlier-${i}`))
  return { ours: terminal.wrap, wrapper: (command) => `. ${file}\n${command}\ns=$?\n${save}\nexit $s` }
}

function median(values: number[]): number {
  return values.toSorted((a, b) => a - b)[values.length >> 1] ?? Number.NaN
}

/**
 * Returns the median over batches of each contender's mean time. Each round draws a new order, since a command
 * is quicker after some neighbours than after others.
 */
function race(
  target: Target,
  contenders: Wrap[],
  command: (round: number) => string,
  batches: number,
): number[] {
  const entries = contenders.map((wrap) => ({ wrap, means: [] as number[], total: 0 }))
  for (let round = 0; round < batches * batchSize; round++) {
    const drawn = entries.map((entry) => ({ entry, lot: Math.random() })).sort((a, b) => a.lot - b.lot)
    for (const { entry } of drawn) {
      entry.total += timed(target, entry.wrap(command(round)))
      if ((round + 1) % batchSize > 0) continue
      entry.means.push(entry.total / batchSize)
      entry.total = 0
    }
  }
  return entries.map(({ means }) => median(means))
}

function benchTarget(target: Target, dir: string, quick: boolean): ShellRow[] {
  // 2,000 is a multiple of the cycle. Four more put both terminals equally far past a checkpoint.
  const histories = [20, quick ? 52 : 2004]
  const batches = quick ? 1 : 15
  const prepared = histories.map((history) =>
    prepare(target, join(dir, `${target.name} ${history}`), history),
  )
  const contenders = [
    (command: string): string => command,
    ...prepared.flatMap(({ ours, wrapper }) => [ours, wrapper]),
  ]
  const commands: [string, (round: number) => string][] = [
    ['changes nothing', () => ':'],
    ['changes a variable', (round) => `export COUNTER=${round}`],
  ]
  return commands.flatMap(([command, text]) => {
    const [bareMs = 0, ...times] = race(target, contenders, text, batches)
    return histories.map((after, index) => {
      const [oursAddedMs = 0, wrapperAddedMs = 0] = times.slice(index * 2).map((time) => time - bareMs)
      const ratio = oursAddedMs / wrapperAddedMs
      return {
        shell: target.name,
        command,
        after,
        samples: batches * batchSize,
        bareMs,
        oursAddedMs,
        wrapperAddedMs,
        ratio,
      }
    })
  })
}

/** Here the other times are whole, and the wrapper's is the dump's. */
function benchDefinitions(target: Target, dir: string, quick: boolean): ShellRow[] {
  const { name, shell, executable } = target
  if (shell === 'sh') return []
  const home = join(dir, `${name.replace(' ', '-')}-home`)
  mkdirSync(home)
  const terminal = terminalScripts({ shell, executable, dir: join(home, 'terminal'), definitions: true })
  const dump = quote(join(home, 'dump'))
  const { label, code } = realRc(shell)
  timed(
    target,
    `export HOME=${quote(home)}\n{ ${code}\n} 2>/dev/null\n${terminal.init()}{ ${dumps[shell]}; } >${dump}`,
  )
  const contenders = [(command: string): string => `. ${dump} 2>/dev/null\n${command}`, terminal.wrap]
  const commands: [string, (round: number) => string][] = [
    // One that can be seen to run only programs is spared the search for changes.
    ['changes nothing', () => ':'],
    ['changes nothing, but could', () => 'eval :'],
    ['defines a function', (round) => `f() { echo ${round}; }`],
  ]
  const batches = quick ? 1 : 5
  return commands.map(([command, text]) => {
    const [wrapperAddedMs = 0, oursAddedMs = 0] = race(target, contenders, text, batches)
    const figures = { bareMs: 0, oursAddedMs, wrapperAddedMs, ratio: oursAddedMs / wrapperAddedMs }
    return { shell: `${name} with ${label}`, command, after: 0, samples: batches * batchSize, ...figures }
  })
}

/** Measures every shell that is installed, and bash 3.2 if BASH32 names it, in a new directory under `dir`. */
export async function benchShell({ dir, quick }: { dir: string; quick: boolean }): Promise<ShellRow[]> {
  const scratch = mkdtempSync(join(resolve(dir), 'shell-'))
  try {
    return availableShells(scratch).flatMap((target) => [
      ...benchTarget(target, scratch, quick),
      ...benchDefinitions(target, scratch, quick),
    ])
  } finally {
    rmSync(scratch, { recursive: true, force: true })
  }
}
