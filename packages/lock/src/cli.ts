import manifest from '../package.json' with { type: 'json' }
import { HELP, parseArguments } from './cli/arguments.js'
import { breakLock } from './cli/break.js'
import { clean } from './cli/clean.js'
import { keep } from './cli/keeper.js'
import { print, report } from './cli/report.js'
import { showStatus } from './cli/status.js'
import { KEEPER, wrap } from './cli/wrapper.js'

/** Runs `x-lock`, and gives its exit status. */
export async function main(argv: string[]): Promise<number> {
  try {
    const isKeeper = argv[0] === KEEPER && process.send !== undefined
    const invocation = parseArguments(isKeeper ? argv.slice(1) : argv)
    if (invocation === 'help') return print(HELP.trimEnd())
    if (invocation === 'version') return print(manifest.version)
    if (invocation.action === 'doctor') return await (await import('./cli/doctor.js')).doctor(invocation)
    const actions = { run: isKeeper ? keep : () => wrap(argv), status: showStatus, break: breakLock, clean }
    return await actions[invocation.action](invocation)
  } catch (error) {
    return report(error)
  }
}
