import { spawnSync } from 'node:child_process'
import { writeFileSync } from 'node:fs'
import { expect } from 'vitest'
import { program, testWith } from '../../../test/support/needs.js'
import { scratch } from '../../../test/support/scratch.js'
import { dialectOf } from '../src/dialects/index.js'
import { atomicWriteScript, captureScript, restoreScript, terminalScripts } from '../src/index.js'
import { captureBody, surveyStages } from '../src/snapshot.js'
import { codeFiles, initBody } from '../src/terminal/lifecycle.js'

const intended = {
  SC1090: 'the files that are sourced exist only at run time',
  SC1091: 'likewise',
  SC2034: 'a variable is set in one file and used in another, or in an eval',
  SC2154: 'likewise',
  SC3028: 'these variables tell whether sh is really bash',
  SC2064: 'a trap is given text that is put together first',
  SC2145: '"/bin/$@" puts the directory before the first word only',
  SC2206: 'a list of identifiers is split on purpose',
  SC2120: 'an eval sets the positional parameters',
}

// ShellCheck does not know zsh.
for (const [shell, syntax] of [
  ['bash', 'bash'],
  ['sh', 'dash'],
]) {
  testWith(program('shellcheck'))(
    `ShellCheck has no warning for any ${shell} script, or for the code in it`,
    () => {
      const d = dialectOf(shell)
      const settings = { d, exclude: ['*_KEY'], definitions: true }
      const terminal = terminalScripts({ shell, dir: '/d', exclude: ['*_KEY'] })
      const scripts = {
        write: atomicWriteScript({ shell, path: '/p', from: 'export -p' }),
        capture: captureScript({ shell, path: '/p' }),
        restore: restoreScript({ shell, path: '/p' }),
        init: terminal.init(),
        wrap: terminal.wrap('true', { cwd: '/', env: { A: '1' }, marker: 'M' }),
        dispose: terminal.dispose(),
        'capture-body': [...surveyStages(d), captureBody(d, [])].join('\n'),
        'init-body': initBody(settings),
        ...codeFiles(settings),
      }
      const cwd = scratch()
      for (const [name, text] of Object.entries(scripts)) writeFileSync(`${cwd}/${name}`, text)
      const flags = [
        `--shell=${syntax}`,
        '--severity=warning',
        '--format=gcc',
        `--exclude=${Object.keys(intended)}`,
      ]
      const { status, stdout } = spawnSync('shellcheck', [...flags, ...Object.keys(scripts)], {
        cwd,
        encoding: 'utf8',
      })
      expect(stdout).toBe('')
      expect(status).toBe(0)
    },
  )
}
