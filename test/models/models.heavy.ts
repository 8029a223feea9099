import { execFile } from 'node:child_process'
import { cpSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { describe, expect } from 'vitest'
import { program, testWith } from '../support/needs.js'
import { scratch } from '../support/scratch.js'

const test = testWith(program('spin'), program('gcc'))

/** For each model, the switches under which it holds, and those that break it, with the assertion that fails. */
const MODELS = {
  takeover: {
    sound: [''],
    weakened: {
      NO_CLAIM_SWEEP: 'holders',
      NO_LOOK_AFTER_CLAIM: 'holders',
      NO_CONFIRM_SWEEP: 'holders',
      NO_VERIFY: 'holders',
      NO_TAKEOVER: '_pid!=3',
      LEASE_EXPIRES: 'holders',
      NO_RENEWAL: 'holders',
    },
  },
  sharing: {
    sound: [''],
    weakened: {
      NO_LOOK_AFTER_REGISTERING: 'writers',
      WRITER_LOOKS_FIRST: 'writers',
      COUNT_BEFORE_REGISTERING: 'seated',
      NO_EVICTION: 'served',
      UNLOCK_BEFORE_REGISTERING: 'writers',
    },
  },
  token: {
    sound: [''],
    weakened: { REMOVE_BEFORE_ADDING: 'given', OVERWRITE: 'given', NO_LOOK_AFTER_ADDING: 'given' },
  },
  fence: {
    sound: ['', 'WINDOWS'],
    weakened: {
      'WINDOWS UNLINK_BY_HANDLE': 'published',
      NO_SWEEP: 'current',
      SWEEP_BEFORE_STAGING: 'current',
      READ_BEFORE_SWEEP: 'current',
      PLAIN_UNLINK: 'current',
      NO_REMOVAL_SWEEP: 'current',
    },
  },
  group: {
    sound: ['', 'OUTSIDER'],
    weakened: {
      DRAFT_ANY_LENGTH: 'file',
      GIVE_UP_ALONE: 'able',
      'OUTSIDER NO_LOOK_BEFORE_THE_SWEEP': 'innocent',
      'OUTSIDER NO_LOOK_AT_THE_BASE': 'file',
      'OUTSIDER ALWAYS_CERTAIN': 'refused',
    },
  },
  redis: {
    sound: [''],
    weakened: {
      LEASE_FROM_ANSWER: 'holders',
      ANY_ANNOUNCEMENT: 'holders',
      RELEASE_ANY: 'holders',
      ANNOUNCE_THEN_DROP: 'holders',
    },
  },
  append: {
    sound: [''],
    weakened: {
      NO_SWEEP: 'acknowledged',
      OPEN_BEFORE_SWEEP: 'acknowledged',
      NO_LOOK_AFTER_WRITING: 'acknowledged',
      NO_COMPLETION: 'half',
    },
  },
  shell: {
    sound: [''],
    weakened: {
      NO_RESTART: 'before',
      RENAME_INTO_LOG: 'before',
      UNLINK_DELTAS: 'before',
      BURY_FIRST: 'checkpoint',
    },
  },
  several: {
    sound: ['THIRD=SINGLE', 'SECOND=PLAIN', 'SECOND=JOINT', 'POWER_CUT', 'EDITOR'],
    weakened: {
      'EDITOR NO_LOOK_AT_THE_FILE': 'file',
      KEEP_PENDING: 'file',
      NO_ROLL_FORWARD: 'file',
      ROLL_ONE_FILE: 'file',
      'SECOND=PLAIN PLAIN_WRITE_SKIPS_SWEEP': 'earlier',
      'POWER_CUT NO_SYNC_OF_PARTS': 'file',
      'POWER_CUT NO_SYNC_OF_RECORD': 'file',
      'POWER_CUT NO_SYNC_IN_RECOVERY': 'file',
      'POWER_CUT NO_SYNC_AFTER_ROLLING': 'file',
    },
  },
}

/** Builds the model's verifier and gives its report. Only a long search repays the optimiser. */
async function search(model, switches) {
  const cwd = scratch()
  const run = (command, ...args) => promisify(execFile)(command, args, { cwd })
  cpSync(import.meta.dirname, cwd, { recursive: true })
  const defines = switches.split(' ').flatMap((name) => (name ? `-D${name}` : []))
  await run('spin', ...defines, '-a', `${model}.pml`)
  await run(
    'gcc',
    switches.includes('THIRD') ? '-Og' : '-O0',
    '-w',
    '-DSAFETY',
    '-DNOFAIR',
    '-o',
    'pan',
    'pan.c',
  )
  const { stdout } = await run(join(cwd, 'pan'), '-m200000', '-w22', '-n')
  return stdout
}

describe.each(Object.entries(MODELS))('the %s model', (model, { sound, weakened }) => {
  for (const switches of sound) {
    test(`holds in every state ${switches}`.trim(), async () => {
      const report = await search(model, `TIDY ${switches}`)
      expect(report).toContain('Full statespace search')
      expect(report).toMatch(/assertion violations\s+\+/)
      expect(report).toMatch(/invalid end states\s+\+/)
      expect(report).not.toMatch(/too small|not completed|out of memory/i)
      expect(report).toMatch(/errors: 0$/m)
    })
  }

  for (const [switches, assertion] of Object.entries(weakened)) {
    test(`fails with ${switches}`, async () => {
      const report = await search(model, switches)
      expect(/assertion violated (.*)/.exec(report)?.[1] ?? 'no assertion failed').toContain(assertion)
    })
  }
})
