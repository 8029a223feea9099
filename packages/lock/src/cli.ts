import manifest from '../package.json' with { type: 'json' }
import { inspect } from './api.js'
import { HELP, type Invocation, parseArguments } from './cli/arguments.js'
import { breakLock } from './cli/break.js'
import { keep } from './cli/keeper.js'
import { EXIT, report, say } from './cli/report.js'
import { KEEPER, wrap } from './cli/wrapper.js'
import { describeHolder } from './errors.js'

/** Runs `x-lock`, and gives its exit status. */
export async function main(argv: string[]): Promise<number> {
  try {
    const isKeeper = argv[0] === KEEPER && process.send !== undefined
    const invocation = parseArguments(isKeeper ? argv.slice(1) : argv)
    if (invocation === 'help') return print(HELP.trimEnd())
    if (invocation === 'version') return print(manifest.version)
    if (invocation.action === 'status') return await showStatus(invocation)
    if (invocation.action === 'break') return await clear(invocation)
    return await (isKeeper ? keep(invocation) : wrap(argv))
  } catch (error) {
    return report(error)
  }
}

function print(text: string): number {
  console.log(text)
  return 0
}

async function showStatus({ target, options, json }: Invocation): Promise<number> {
  const status = await inspect(target, await options())
  if (json) return print(JSON.stringify(status))
  if (!status.locked) return print(`${target} is free`)
  return print([`${target} is held by`, ...status.holders.map(describeHolder)].join('\n  '))
}

async function clear({ target, options }: Invocation): Promise<number> {
  const result = await breakLock(target, await options())
  if (result === 'free') return print(`${target} is free`)
  if (result === 'cleared') return print(`Cleared the lock on ${target}`)
  const who = result.map(describeHolder).join(' and ') || 'another process'
  say(`${target} is held by ${who}, which is alive. Stop it, and the lock is free.`)
  return EXIT.busy
}
