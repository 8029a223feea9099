// `npm run stress`: real processes update shared files while they are killed, stopped and robbed.
import { dirname } from 'node:path'
import { parseArgs } from 'node:util'
import { BACKENDS } from './contenders.js'
import { inSetting } from './setting.js'
import { CURRENT, GUESTS } from './storm/kinds.js'
import { hasContainers, Storm } from './storm/storm.js'
import { command, figure, positive, printTable } from './terminal.js'

const ALL = [...BACKENDS, 'no lock']

const HELP = `Usage: npm run stress -- [options]

  --seed N          Chooses the faults and their times; 1 by default.
  --duration S      Seconds of faults, shared among the backends; 60 by default.
  --backend NAME    One of ${ALL.join(', ')}; all by default. May be repeated.
                    "naive" is the control, with neither lock nor fence, and must fail.
  --with KIND       Mix in processes of the last release ("released"), or of "bun" or "deno". May be repeated.
  --dir DIR         Run on the disk that holds DIR; the temporary directory by default.`

/** A linear congruential generator, of which the high bits are used. */
function randomFrom(seed: number): (below: number) => number {
  let state = seed
  return (below) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0
    return Math.floor((state / 2 ** 32) * below)
  }
}

command(async () => {
  const { values } = parseArgs({
    options: {
      seed: { type: 'string', default: '1' },
      duration: { type: 'string', default: '60' },
      backend: { type: 'string', multiple: true, default: ALL },
      with: { type: 'string', multiple: true, default: [] },
      dir: { type: 'string' },
      help: { type: 'boolean' },
    },
  })
  if (values.help) {
    console.log(HELP)
    return true
  }
  const [random, seconds] = [randomFrom(positive('seed', values.seed)), positive('duration', values.duration)]
  const unknown = values.backend.find((name) => ![...ALL, 'naive'].includes(name))
  if (unknown) throw new Error(`--backend must be one of ${ALL.join(', ')} or naive; got "${unknown}"`)
  const guests = values.with.map((name) => {
    if (!GUESTS[name])
      throw new Error(`--with must be one of ${Object.keys(GUESTS).join(', ')}; got "${name}"`)
    return GUESTS[name]()
  })
  if (!hasContainers) console.error('PID namespaces are left out: they need root on Linux.')

  const storms = new Map<string, Storm>()
  await inSetting(
    values.dir,
    values.backend.filter((name) => name !== 'no lock'),
    async ({ available, newFile }) => {
      const names = values.backend.filter((name) => name === 'no lock' || available.includes(name))
      for (const name of names) {
        const storm = new Storm(name, dirname(newFile('')), [CURRENT, ...guests], random)
        storms.set(name, storm)
        await storm.run((1000 * seconds) / names.length)
      }
    },
  )

  const rows = [...storms].map(([name, { ledger, counts }]) => [
    name,
    ...[ledger.updates, ledger.refused.size, ...Object.values(counts), ledger.lost].map(String),
    figure(ledger.longestPause),
    ledger.faults.size > 0 ? 'FAILED' : 'ok',
  ])
  printTable(
    [
      'backend',
      'updates',
      'refused',
      'kills',
      'stops',
      'locks deleted',
      'connections cut',
      'lost',
      'longest pause ms',
      '',
    ],
    rows,
  )
  for (const [name, { ledger, updatesBy }] of storms) {
    const shares = Object.entries(updatesBy).map(([kind, updates]) => `${updates} by ${kind}`)
    if (guests.length > 0) console.log(`${name}: ${shares.sort().join(', ')}`)
    for (const fault of ledger.faults) console.log(`${name}: ${fault}`)
  }
  return storms.size > 0 && [...storms.values()].every(({ ledger }) => ledger.faults.size === 0)
})
