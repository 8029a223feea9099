// The program that @x/lock/testing runs in each child: it loads a module, and calls its exports on request.
import { subscribe } from 'node:diagnostics_channel'
import { readSync } from 'node:fs'
import { type Exports, loadModule } from './testing/load.js'
import { type LockUse, pack, type Report, type Request, WAKE_FD } from './testing/messages.js'

type LockEvent = Pick<LockUse, 'key' | 'mode' | 'permits'> & {
  event: 'wait' | 'wait-end' | 'hold' | 'release'
}

/** Among Node's active resources: work that will end by itself, unlike a timer's loop or a silent socket. */
const UNDER_WAY = /Req|ProcessWrap|ConnectWrap|WriteWrap/

const atCheckpoints: (() => void)[] = []
const locks: LockUse[] = []
const send = process.send?.bind(process)

function report(message: Report, sent: () => void = () => {}): void {
  send?.({ ...message, locks }, undefined, undefined, sent)
}

function onLockEvent({ event, key, mode, permits }: LockEvent): void {
  const state = event === 'hold' || event === 'release' ? 'held' : 'awaited'
  const index = locks.findIndex((use) => use.state === state && use.key === key && use.mode === mode)
  if (event === 'hold' || event === 'wait')
    locks.push({ state, key, mode, permits, since: process.hrtime.bigint() })
  else if (index >= 0) locks.splice(index, 1)
  // The parent goes by a child's locks only once it has stopped or waits.
  if (state === 'awaited' || atCheckpoints.length > 0) report({ type: 'locks' })
}

function checkpoint(name: string): Promise<void> {
  report({ type: 'checkpoint', checkpoint: { name: String(name), sync: false } })
  return new Promise((resolve) => atCheckpoints.push(resolve))
}

function checkpointSync(name: string): void {
  report({ type: 'checkpoint', checkpoint: { name: String(name), sync: true } })
  if (readSync(WAKE_FD, Buffer.alloc(1)) === 0) process.exit(1)
}

async function call(module: Exports, { id, name, args }: Request & { type: 'call' }): Promise<void> {
  try {
    // The default export is a racer, whose context is completed here.
    if (name === 'default') args[0] = { ...(args[0] as object), checkpoint, checkpointSync }
    report({ type: 'value', id, value: await (module[name] as (...args: unknown[]) => unknown)(...args) })
  } catch (error) {
    report({ type: 'error', id, error: pack(error) })
  }
}

async function serve(url: string, cwd: string, needed: string): Promise<void> {
  // Not the spawn's own option: Node would look for the parent's loader from that directory.
  if (cwd) process.chdir(cwd)
  const module = await loadModule(url)
  if (needed && typeof module[needed] !== 'function') {
    throw new TypeError(`${url} must have a function as its ${needed} export`)
  }
  process.on('message', (request: Request) => {
    if (request.type === 'call') void call(module, request)
    else if (request.type === 'proceed') atCheckpoints.shift()?.()
    else if (request.type === 'exit') process.exit()
    else if (!process.getActiveResourcesInfo().some((kind) => UNDER_WAY.test(kind))) report({ type: 'idle' })
  })
  report({ type: 'value', id: 0, value: undefined })
}

function crash(error: unknown): void {
  report({ type: 'crash', error: pack(error) }, () => process.exit(1))
}

// A module that greets its parent, as servers do, must not be heard as an answer.
process.send = undefined
process.on('uncaughtException', crash)
process.on('disconnect', () => process.exit())
subscribe('x-lock', (event) => onLockEvent(event as LockEvent))
// The module may read its own arguments, as a command's does.
const [url = '', cwd = '', needed = ''] = process.argv.splice(2)
serve(url, cwd, needed).catch(crash)
