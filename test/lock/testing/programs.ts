// Unchanged programs with bugs that people have met. Each gives the options of `explore`, before its fix or after.
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { explore } from '@x/lock/testing'
import { failure } from '../../support/actor.js'
import { installable, procfs, program, succeeds, testWith } from '../../support/needs.js'
import { scratch } from '../../support/scratch.js'

/** What it takes to see programs other than Node's. */
export const tracing = [
  procfs,
  installable('a C compiler', succeeds('cc', '--version'), 'apt-get install gcc'),
]
export const bash = [...tracing, program('bash')]

export const programFile = (name) => join(import.meta.dirname, 'fixtures/programs', name)
export const env = (store, ...args) => [process.execPath, programFile('env.js'), store, ...args]
const script = (text) => ['bash', '-c', text]

/** A budget that no clock ends, for a test that expects every order to be tried. */
export const UNHURRIED = { maxOrders: 1000 }

/** Adds one to the file `n`. */
export const ADD = 'read n < n; echo $((n + 1)) > $$.tmp; mv $$.tmp n'

export function directoryWith(files: Record<string, string>) {
  const dir = scratch()
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, name)), { recursive: true })
    writeFileSync(join(dir, name), text)
  }
  return dir
}

export const traced = testWith(...tracing, program('flock', 'util-linux'))
export const twice = (command, more = {}) =>
  explore({ commands: [command, command], files: directoryWith({ n: '0\n' }), ...UNHURRIED, ...more })
export const differencesIn = async (exploring) => (await failure(exploring)).cause?.differences

/** `what` is the file or output that comes out wrong. */
export const programBugs = {
  'the lost update of env.json': (fixed) => ({
    what: 'env.json',
    files: directoryWith({ 'env.json': '{}' }),
    commands: ['A', 'B'].map((key) => env(fixed ? 'mutate' : 'naive', 'set', key, '1')),
    kill: true,
  }),
  'the secret that comes back': (fixed) => ({
    what: 'env.json',
    files: directoryWith({ 'env.json': '{"SECRET":"hunter2"}' }),
    commands: [
      ['set', 'B', '2'],
      ['unset', 'SECRET'],
    ].map((args) => env(fixed ? 'mutate' : 'naive', ...args)),
  }),
  'a bash snapshot written in place': (fixed) => ({
    what: '<stdout of 1>',
    files: directoryWith({ snapshot: 'A=old\n' }),
    commands: [
      script(`A=new; declare -p A > ${fixed ? '$$.tmp; mv $$.tmp ' : ''}snapshot`),
      script('. ./snapshot; echo "A is $A"'),
    ],
    kill: fixed,
  }),
  'a bash snapshot through a shared temporary name': (fixed) => ({
    what: /snapshot|status/,
    files: directoryWith({ snapshot: 'A=old\n' }),
    commands: ['short', 'very-much-longer'].map((value) =>
      script(
        `A=${value}; t=${fixed ? '$(mktemp XXXXXX)' : 'snapshot.tmp'}; declare -p A > $t; mv $t snapshot`,
      ),
    ),
    kill: true,
  }),
  'a build that refills a directory under a reader': (fixed) => {
    const files = directoryWith({ 'v1/a.js': 'old a\n', 'v1/b.js': 'old b\n' })
    symlinkSync('v1', join(files, 'dist'))
    const fill = (dir) => `echo new a > ${dir}/a.js; echo new b > ${dir}/b.js`
    const build = fixed
      ? `mkdir v2; ${fill('v2')}; ln -s v2 next; mv -T next dist`
      : `rm dist/*; ${fill('dist')}`
    return { what: /of 1>/, files, commands: [script(build), script('cd -P dist && cat a.js b.js')] }
  },
}
