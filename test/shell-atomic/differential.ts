// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the strings are shell code
// The standard for a terminal: a sequence of commands gives what it gives in one long-lived interactive shell.
import { mkdirSync, realpathSync, rmSync } from 'node:fs'
import { quote } from '@x/shell-atomic'
import { openTerminal } from '@x/shell-atomic/node'
import fc from 'fast-check'
import { expect } from 'vitest'
import { scratch } from '../support/scratch.js'
import { becomeHost, homeWith } from './hosts.js'
import { baseEnv, start } from './shells.js'

async function inOneShell({ path, name }, env, commands) {
  const editing = { bash: ['--noediting'], zsh: ['+Z'] }[name.split(' ')[0]] ?? []
  const typed = (command) =>
    `\\printf '\\036'; \\eval ${quote(command)} </dev/null; \\printf '\\037%s\\036' "$?"\n`
  const { bytes } = await start(path, [...editing, '-l', '-i'], {
    env,
    cwd: env.HOME,
    input: commands.map(typed).join(''),
  })
  const parts = bytes
    .toString()
    .split('\x1e')
    .filter((_, index) => index % 2 === 1)
  return parts.map((part, index) => `$ ${commands[index]}\n${part.replace('\x1f', '=> ')}`)
}

async function inTerminal({ path }, env, commands) {
  const warnings = []
  becomeHost(env)
  const terminal = await openTerminal({
    shell: path,
    cwd: env.HOME,
    onWarning: (text) => warnings.push(text),
  })
  const results = []
  try {
    for (const command of commands) {
      const { stdout, stderr, exitCode } = await terminal.run(command)
      expect(stderr, command).not.toMatch(/shell-atomic|__sa_/i)
      results.push(`$ ${command}\n${stdout}=> ${exitCode}`)
    }
  } finally {
    await terminal.close()
  }
  return [...warnings, ...results]
}

/** Both run in a home at the same path, made anew for each. Resolves to the transcript that they share. */
export async function expectSame(target, rc, commands) {
  const home = realpathSync(scratch())
  const transcripts = []
  for (const run of [inOneShell, inTerminal]) {
    rmSync(home, { recursive: true, force: true })
    mkdirSync(home)
    transcripts.push(await run(target, homeWith(rc, home), commands))
  }
  const [lasting, ours] = transcripts
  for (const [index, result] of ours.entries())
    expect(result, `after\n${commands.slice(0, index).join('\n')}\n`).toBe(lasting[index])
  return lasting.join('\n')
}

const name = fc.constantFrom('A', 'B', 'c_1')
const value = fc
  .constantFrom(
    '',
    '1',
    'two words',
    "it's",
    'a\n\nb\n',
    '$A `x` "q" \\',
    '~/é*',
    '\ndeclare -- B="1"\n',
    '-n',
    '\x01\x7f\x1d',
  )
  .map(
    (text) =>
      `"$(printf '${[...Buffer.from(text)].map((byte) => `\\${byte.toString(8).padStart(3, '0')}`).join('')}'; echo .)"`,
  )
const word = fc.constantFrom('x', 'y', 'z')
const one = (...commands) => fc.constantFrom(...commands)
const made = (make, ...parts) => fc.tuple(...parts).map((values) => make(...values))

const everywhere = [
  made((n, v) => `${n}=${v}`, name, value),
  made((n, v) => `export ${n}=${v}`, name, value),
  made((verb, n) => `${verb} ${n}`, one('unset', 'unset'), name),
  // zsh leaves an empty variable out of the environment if it was never assigned, and does not tell which those are.
  made((n) => `[ -z "\${ZSH_VERSION-}" ] || ${n}=\${${n}-}; export ${n}`, name),
  made((n, w) => `alias a_${n}='echo ${w} "$A"'`, word, word),
  made((n) => `unalias a_${n} 2>/dev/null || :`, word),
  made((w) => `PATH=/${w}:$PATH`, word),
  made((w) => `mkdir -p ~/${w} && cd ~/${w}`, word),
  one(
    'cd - >/dev/null || :',
    'umask 027',
    'umask 077',
    'ulimit -S -n 200',
    'ulimit -S -n 300',
    'IFS=:',
    'unset IFS',
  ),
  one('set -o noglob', 'set +o noglob', 'set -C', 'set +C', 'set -a', 'set +a'),
  one('[ -n "${R-}" ] || readonly R=fixed'),
  // These look like commands that only run programs.
  one(
    'true; umask 007',
    'true && read A',
    'echo x | true\nunset B',
    ': $((A = 1))',
    ': ${B:=2}',
    '2>&1 umask 002',
    '"umask" 003',
  ),
]
const withFunctions = [
  made((n, w) => `f_${n}() { echo ${w} "\${B-}"; }`, word, word),
  made((n, w) => `f_${n}() { cat <<'END'\n${w} $A\nEND\n}`, word, word),
  made((n) => `unset -f f_${n} 2>/dev/null || :`, word),
  made((w) => `outer_${w}`, word),
  made((n, w) => `define ${n} ${w}`, word, word),
]
const withArrays = [
  made((v, w) => `list=(${v} ${w})`, value, word),
  made((w) => `list+=(${w})`, word),
  one('unset list', 'typeset -i count; count=count+2'),
  one('pushd /usr >/dev/null', 'popd >/dev/null 2>&1 || :'),
]
const withMaps = [made((w, v) => `typeset -A map; map[${w}]=${v}`, word, value), one('unset map')]
const own = {
  bash: [
    one(
      'shopt -s extglob',
      'shopt -u extglob',
      'shopt -s nullglob nocasematch',
      'shopt -u nullglob',
      'complete -W x tool',
    ),
    made((n) => `export -n ${n}`, name),
    made((n) => `export -f f_${n} 2>/dev/null || :`, word),
  ],
  zsh: [
    one(
      'setopt extendedglob',
      'setopt shwordsplit',
      'unsetopt shwordsplit',
      'setopt autocd',
      'zmodload zsh/mathfunc',
    ),
    one(
      'typeset -U path',
      'hash -d place=/usr',
      "alias -g UP='| tr a-z A-Z'",
      'fpath+=(/more)',
      'zstyle :a b c',
    ),
    // Under `set -a`, zsh would make a new variable that it lists as exported and passes to no program.
    made((n) => `(( ! $+${n} )) || typeset +x ${n}`, name),
  ],
}

const shown = {
  everywhere: `printf '[%s]' "\${A-unset}" "\${B-unset}" "\${c_1-unset}" "\${R-unset}" "\${IFS-unset}" "$PATH" "$PWD" /us*
    printenv A; printenv B; printenv c_1; umask; ulimit -S -n; (unset R) 2>/dev/null || echo readonly
    echo $- | tr -cd auC; echo
    eval a_x; eval a_y; eval a_z; :`,
  functions: 'f_x; f_y; f_z; :',
  arrays: `(set +u; printf '[%s]' "\${list[@]}" "$count"); dirs; false | true; echo $?`,
  maps: `(set +u; printf '[%s]' "\${map[x]}" "\${map[y]}")`,
  bash: 'shopt -p extglob nullglob nocasematch; complete -p tool; declare -Fx; :',
  zsh: `(set +u; echo $options[extendedglob] $options[shwordsplit] $options[autocd] $fpath[-1] \${(t)path} $nameddirs)
    zmodload -e zsh/mathfunc && echo math; zstyle -L :a; eval 'echo up UP'`,
}

/** The rc that the random commands count on. Functions there define others, directly and through eval. */
export const randomRc = `PATH=${baseEnv.PATH}; A=from-rc; alias a_x='echo rc "$A"'; f_x() { echo rc; }; OLDPWD=$PWD
outer_x() { f_x() { echo inner x; }; }; outer_y() { f_x() { echo inner y; }; }; outer_z() { unset -f f_y; f_z() { :; }; } 2>/dev/null
define() { eval "f_$1() { echo eval $2; }"; }`

/** Seeded commands that change state, with one that shows all of it after every few. dash and ash cannot print functions. */
export function randomCommands({ name, shell }, seed, length) {
  const hasFunctions = name !== 'dash' && name !== 'ash'
  const [hasArrays, hasMaps] = [shell !== 'sh', name === 'bash' || name === 'zsh']
  const kinds = [
    everywhere,
    hasFunctions && withFunctions,
    hasArrays && withArrays,
    hasMaps && withMaps,
    own[shell],
  ]
  const show = [
    shown.everywhere,
    hasFunctions && shown.functions,
    hasArrays && shown.arrays,
    hasMaps && shown.maps,
    shown[shell],
  ]
  const change = fc.array(fc.oneof(...kinds.filter(Boolean).flat()), { minLength: 1, maxLength: 3 })
  const changes = fc.sample(change, { seed, numRuns: length }).map((commands) => commands.join('\n'))
  return changes.flatMap((command, index) =>
    index % 3 === 2 ? [command, show.filter(Boolean).join('\n')] : [command],
  )
}
