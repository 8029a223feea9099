// One command in one run: how it is started, and what its watcher says of it.
import { createServer, type Server } from 'node:net'
import { basename, join, resolve } from 'node:path'
import { createInterface } from 'node:readline'
import type { Duplex } from 'node:stream'
import { getSystemErrorName } from 'node:util'
import { clock, platform } from '@x/core'
import { Command } from '../child.js'
import { ownModule } from '../load.js'
import { type Outcome, outcomeOf } from '../racer.js'
import { ASK_IDLE, DIRECTORY, KILL, type Message, SOCKET } from './messages.js'
import type { Launch } from './options.js'
import { type Call, isWithin, keyOf, nameOf, type Step, stepOf } from './steps.js'
import type { Sight } from './tracer.js'

/** Where programs run. `home` is ours, and holds `dir`. */
export interface Place extends Sight {
  home: string
  dir: string
}

interface Request extends Call {
  id: number
  channel: Duplex
  /** How many steps the program had made by then. */
  round: number
}

/** The shell gets the path from a variable, in the quotes that suit its place, so that it stays text. */
function forShell(line: string): string[] {
  const variable = `\${${DIRECTORY}}`
  const quoted: Record<string, string> = { '{': `"${variable}"`, '"': variable, "'": `'"${variable}"'` }
  const fill = (part: string): string => part.replaceAll('{dir}', quoted[part.charAt(0)] ?? '')
  return ['/bin/sh', '-c', line.replace(/\\.|'[^']*'|"(?:\\.|[^"\\])*"|\{dir\}/gs, fill)]
}

/** Starts a command in the copy, behind the words of `wrapper`. */
export function launch({ command, env }: Omit<Launch, 'name'>, dir: string, wrapper: string[] = []): Command {
  const fill = <Text>(text: Text): Text | string =>
    typeof text === 'string' ? text.split('{dir}').join(dir) : text
  const own = Object.entries(env ?? {}).map(([name, value]) => [name, fill(value)])
  const shell = typeof command === 'string' && !platform().hasSignals
  const words = typeof command === 'string' && !shell ? forShell(command) : [command].flat().map(fill)
  return new Command([...wrapper, ...words], {
    cwd: dir,
    env: { ...process.env, PWD: dir, ...Object.fromEntries(own), [DIRECTORY]: dir },
    shell,
    stdio: ['ignore', 'pipe', 'pipe', wrapper.length > 0 ? 'pipe' : 'ignore'],
  })
}

let sockets = 0

export class Program {
  readonly command: Command
  readonly done: Promise<void>
  outcome: Outcome | undefined
  /** The steps at which its threads wait, in the order in which they will be made. */
  readonly waiting: Request[] = []
  /** The steps that were let go, and have not returned. */
  readonly making: (Request & Step)[] = []
  /** How many it has made. */
  steps = 0
  /** None of its threads runs. */
  idle = false
  /** When a step last began or ended, and for how many ms it has slept since. */
  since = clock()
  asleep = 0
  /** The longest time between two steps, and the most sleep. */
  readonly longest = { silent: 0, asleep: 0 }
  private readonly server: Server | undefined
  private readonly tracer: Duplex | undefined
  private answers = 0

  constructor(
    readonly index: number,
    { command, env, name }: Launch,
    private readonly place: Place,
    private readonly onChange: () => void,
  ) {
    const { home, dir, tracer } = place
    if (tracer) {
      this.command = launch({ command, env }, dir, [tracer, dir])
      this.tracer = this.command.process.stdio[3] as Duplex
      this.listen(this.tracer)
    } else {
      const socket = join(platform().hasSignals ? home : `\\\\.\\pipe\\${basename(home)}`, `${sockets++}`)
      this.server = createServer((channel) => this.listen(channel)).listen({ path: socket, exclusive: true })
      const NODE_OPTIONS = `--import=${ownModule('#testing-hook')} ${{ ...process.env, ...env }.NODE_OPTIONS ?? ''}`
      this.command = launch({ command, env: { ...env, NODE_OPTIONS, [SOCKET]: socket } }, dir)
    }
    this.done = outcomeOf(this.command, this.command.result(name)).then((outcome) => {
      this.server?.close()
      this.outcome = outcome
      this.note()
    })
  }

  get waitsForLock(): boolean {
    return this.idle && this.making.some(({ op }) => op === 'lock')
  }

  /** Lets its oldest step be made. */
  step(earlier: Step[]): Step {
    const step = stepOf(this.waiting.shift() as Request, earlier)
    this.making.push(step)
    this.steps++
    this.since = clock()
    this.tell(step.channel, step.id)
    return step
  }

  /** The kernel may have ended its wait, which the tracer is then to find out. */
  lookAgain(): void {
    if (this.tracer && this.waitsForLock) this.tell(this.tracer, ASK_IDLE)
  }

  kill(): Promise<void> {
    this.command.killed ||= this.command.alive
    if (this.tracer) this.tell(this.tracer, KILL)
    else void this.command.kill()
    return this.done
  }

  private tell(channel: Duplex, id: number): void {
    channel.write(Buffer.from(Int32Array.of(id).buffer))
    this.answers++
    this.idle = false
  }

  private listen(channel: Duplex): void {
    const drop = <R extends Request>(list: R[], id?: number): R[] =>
      list
        .filter((request) => request.channel === channel && request.id === (id ?? request.id))
        .flatMap((request) => list.splice(list.indexOf(request), 1))
    const hear = (message: Message): void => {
      if (message[0] === 'idle') this.onIdle(message[1], message[2])
      else if (message[0] === 'step') this.onStep(channel, message)
      else {
        const [, id, error] = message
        // A thread may be killed while it is held.
        drop(this.waiting, id)
        for (const step of drop(this.making, id)) step.error = error ? getSystemErrorName(error) : undefined
        this.note()
      }
    }
    // A process that is killed leaves its channel broken, and one whose channel is closed ends itself.
    createInterface(channel)
      .on('line', (line) => hear(JSON.parse(line)))
      .on('error', () => {})
    channel.on('error', () => {}).on('close', () => [drop(this.waiting), drop(this.making)])
    void this.command.exited.then(() => channel.destroy())
  }

  private onIdle(ms: number, heard = this.answers): void {
    if (heard !== this.answers) return
    if (this.waiting.length === 0) this.asleep += ms
    // Threads that ran together arrived in any order.
    this.waiting.sort((a, b) => a.round - b.round || (keyOf(a) < keyOf(b) ? -1 : 1))
    this.idle = true
    this.onChange()
  }

  private onStep(channel: Duplex, [, id, op, flags, ...given]: Extract<Message, { 0: 'step' }>): void {
    const { index, asleep, steps: round, place } = this
    const paths = given.map((path) => resolve(path.replace(/ \(deleted\)$/, '')))
    const isOurs = (path: string): boolean =>
      isWithin(path, place.dir) && (path !== place.dir || op === 'list')
    if (op === 'lock' || paths.some(isOurs)) {
      this.waiting.push({ index, op: nameOf(op, flags), paths, slept: asleep > 0, id, channel, round })
      this.note()
    } else this.tell(channel, id)
  }

  private note(): void {
    this.longest.silent = Math.max(this.longest.silent, clock() - this.since)
    this.longest.asleep = Math.max(this.longest.asleep, this.asleep)
    this.since = clock()
    this.asleep = 0
    this.idle = false
    this.onChange()
  }
}
