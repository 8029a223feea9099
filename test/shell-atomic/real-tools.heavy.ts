// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the strings are shell code
// Real tools give what they give in one long-lived shell.
import { execFileSync, spawnSync } from 'node:child_process'
import { existsSync } from 'node:fs'
import { dirname } from 'node:path'
import { quote } from '@x/shell-atomic'
import { expect } from 'vitest'
import { grantable, installable, posix, program, succeeds, testWith } from '../support/needs.js'
import { expectSame as expectSameAfter } from './differential.js'
import { baseEnv, eachShell } from './shells.js'

const { NVM_SOURCE = '', OH_MY_ZSH = '' } = process.env
/** A terminal merges the host's PATH with that of /etc/profile, where a login shell drops it. */
const expectSame = (target, rc, commands) => expectSameAfter(target, `PATH=${baseEnv.PATH}; ${rc}`, commands)
const where = (name) => spawnSync('sh', ['-c', 'command -v "$0"', name], { encoding: 'utf8' }).stdout.trim()
const optional = (name) => grantable(name, where(name) !== '', `put ${name} in PATH`)
const cloned = (variable, path) => grantable(variable, existsSync(path), `set ${variable} to a clone`)
const venv = installable('venv', succeeds('python3', '-c', 'import venv'), 'apt-get install python3-venv')

eachShell(
  (target) => {
    const { shell, name, need } = target
    const test = (...needs) => testWith(posix, need, ...needs)

    // dash cannot print `deactivate`, or any other function.
    test(venv)('venv', async () => {
      const python = execFileSync('python3', ['-c', 'import sys; print(sys.executable)'], {
        encoding: 'utf8',
      }).trim()
      const show = 'command -v python; echo "${VIRTUAL_ENV-none} $PATH"'
      const commands = [`${quote(python)} -m venv --without-pip v1 v2`, '. v1/bin/activate', show]
      if (name !== 'dash')
        commands.push('. v2/bin/activate', show, 'deactivate', show, 'command -v deactivate')
      expect(await expectSame(target, '', commands)).toMatch(/\/v1\/bin\/python\n/)
    })

    if (name === 'dash') return

    test(cloned('NVM_SOURCE', `${NVM_SOURCE}/nvm.sh`))('nvm', async () => {
      const rc = `export NVM_DIR=~/.nvm; mkdir -p $NVM_DIR; . ${quote(NVM_SOURCE)}/nvm.sh`
      const install = (version) =>
        `mkdir -p $NVM_DIR/versions/node/${version}/bin && cd $_ && ln -s ${quote(process.execPath)} node; cd`
      const show = 'command -v node; echo "${NVM_BIN-none} $PATH"'
      const commands = [
        install('v1.0.0'),
        install('v2.0.0'),
        'nvm use 1',
        show,
        'nvm use 2',
        show,
        'nvm deactivate',
        show,
      ]
      expect(await expectSame(target, rc, [...commands, 'nvm unload', 'command -v nvm'])).toContain(
        'v2.0.0/bin/node\n',
      )
    })

    test(optional('micromamba'))('micromamba', async () => {
      const rc = `export MAMBA_ROOT_PREFIX=~/mamba; eval "$(${quote(where('micromamba'))} shell hook --shell ${shell})"`
      const show = 'echo "${CONDA_PREFIX-none} ${CONDA_SHLVL-none} $PATH"'
      const steps = ['activate a', 'activate --stack b', 'deactivate', 'deactivate'].flatMap((step) => [
        `micromamba ${step}`,
        show,
      ])
      const commands = ['mkdir -p mamba/envs/a/conda-meta mamba/envs/b/conda-meta', ...steps]
      expect(await expectSame(target, rc, commands)).toMatch(/envs\/b 2 /)
    })

    test(optional('pyenv'))('pyenv', async () => {
      const rc = `export PYENV_ROOT=~/.pyenv PATH=${quote(dirname(where('pyenv')))}:$PATH; eval "$(pyenv init - ${shell})"`
      const steps = ['1.0', '2.0', '-', '--unset'].flatMap((version) => [
        `pyenv shell ${version}`,
        'pyenv version-name',
      ])
      const transcript = await expectSame(target, rc, [
        'mkdir -p .pyenv/versions/1.0 .pyenv/versions/2.0',
        ...steps,
      ])
      expect(transcript.match(/^(\d\.0|system)$/gm)).toEqual(['1.0', '2.0', '1.0', 'system'])
    })

    test(program('direnv'))('direnv', async () => {
      const show = 'echo "${INSIDE-outside} $PATH"'
      const make = "mkdir p; echo 'export INSIDE=yes; PATH_add bin' >p/.envrc"
      const commands = [make, 'cd p', show, 'direnv allow', show, 'cd ..', show, 'cd p', show]
      const transcript = await expectSame(target, `eval "$(direnv hook ${shell})"`, commands)
      expect(transcript.match(/^(yes|outside)/gm)).toEqual(['outside', 'yes', 'outside', 'yes'])
    })

    if (shell !== 'zsh') return
    test(cloned('OH_MY_ZSH', `${OH_MY_ZSH}/oh-my-zsh.sh`))('oh-my-zsh', async () => {
      const rc = `ZSH=${quote(OH_MY_ZSH)} ZSH_CACHE_DIR=~/cache ZSH_THEME=robbyrussell plugins=(git z) DISABLE_AUTO_TITLE=true
        zstyle :omz:update mode disabled; . $ZSH/oh-my-zsh.sh`
      // z records a directory in the background, so it is waited for.
      const visit = [
        'take deep/project',
        'until grep -qs project ~/.z; do sleep 0.1; done',
        'cd /usr',
        'repeat 50 { z proj; [[ $PWD == /usr ]] || break; sleep 0.1 }; pwd',
      ]
      const commands = [...visit, 'd', 'compdef _git mine ls', 'echo $_comps[mine] $_comps[ls] $_comps[git]']
      commands.push(
        'alias gst',
        'echo ${(q)fg[red]} $((EPOCHSECONDS > 0))',
        'whence -w rm zstat',
        'omz_urlencode "a b"',
      )
      expect(await expectSame(target, rc, commands)).toMatch(/; pwd\n.*\/deep\/project\n.*_git _git _git/s)
    })
  },
  ({ name }) => ['bash', 'bash 3.2', 'zsh', 'dash'].includes(name),
)
