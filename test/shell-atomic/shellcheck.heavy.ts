import { spawnSync } from 'node:child_process'
import { readdirSync } from 'node:fs'
import { fileURLToPath } from 'node:url'
import { expect } from 'vitest'
import { program, testWith } from '../support/needs.js'

const cwd = fileURLToPath(new URL('../../packages/shell-atomic/src/shell', import.meta.url))

const intended = {
  SC1090: 'the files that are sourced exist only at run time',
  SC1091: 'likewise',
  SC2034: 'a variable is set in one file and used in another, or in an eval',
  SC2154: 'likewise',
  SC3028: 'these variables tell whether sh is really bash',
  SC3044: 'and if it is, it has these builtins',
  SC2064: 'a trap is given text that is put together first',
  SC2046: 'a list of names is split on purpose',
  SC2206: 'likewise',
  SC2120: 'an eval sets the positional parameters',
}

const filesOf = (extension) =>
  readdirSync(cwd, { recursive: true }).filter((name) => name.endsWith(extension))

for (const [extension, syntax] of [
  ['.bash', 'bash'],
  ['.sh', 'dash'],
]) {
  testWith(program('shellcheck'))(`ShellCheck has no warning for any ${extension} file`, () => {
    const flags = [
      `--shell=${syntax}`,
      '--severity=warning',
      '--format=gcc',
      `--exclude=${Object.keys(intended)}`,
    ]
    const result = spawnSync('shellcheck', [...flags, ...filesOf(extension)], { cwd, encoding: 'utf8' })
    expect(result).toMatchObject({ stdout: '', status: 0 })
  })
}

// ShellCheck does not know zsh.
testWith(program('zsh'))('zsh can parse each of its own files, and each that all shells share', () => {
  const files = [...filesOf('.zsh'), ...filesOf('.sh').filter((name) => !name.startsWith('sh/'))]
  const script = 'for file; do functions[probe]=$(<$file) || print $file; done'
  const result = spawnSync('zsh', ['-fc', script, 'zsh', ...files], { cwd, encoding: 'utf8' })
  expect(result).toMatchObject({ stdout: '', stderr: '', status: 0 })
})
