// Start-up files of the size that people have, and the plainest way to save what they define.
import { quote } from '@x/shell-atomic'

const { NVM_SOURCE, OH_MY_ZSH } = process.env
const completion = '/usr/share/bash-completion/bash_completion'

/** nvm and oh-my-zsh are used if those variables name clones of them. bash-completion needs bash 4. */
export function realRc(shell: 'bash' | 'zsh'): { label: string; code: string } {
  if (shell === 'zsh') {
    if (!OH_MY_ZSH) return { label: 'compinit', code: 'autoload -Uz compinit colors; compinit -D -u; colors' }
    const settings = `ZSH=${quote(OH_MY_ZSH)} ZSH_CACHE_DIR=~/cache ZSH_THEME=robbyrussell plugins=(git)`
    return { label: 'oh-my-zsh', code: `${settings}; zstyle :omz:update mode disabled; . $ZSH/oh-my-zsh.sh` }
  }
  const code = `((BASH_VERSINFO < 4)) || . ${completion}`
  if (!NVM_SOURCE) return { label: 'completion', code }
  return { label: 'nvm and completion', code: `${code}; export NVM_DIR=~; . ${quote(NVM_SOURCE)}/nvm.sh` }
}

/** Code that prints the state. The variables that the shell keeps up itself cannot be read back. */
export const dumps = {
  bash: `echo shopt -s extglob; declare -f; alias; complete -p
    declare -p $(compgen -v | grep -Ev '^(BASH|E?UID$|PPID$|SHELLOPTS$|GROUPS$|FUNCNAME$|_$)')`,
  zsh: `zmodload -LF | grep -Ev 'zle|compl|param'; functions; zstyle -L; alias -L
    for name in \${(k)parameters[(R)(scalar|array|assoc|integer)*]}; do
      [[ $parameters[$name] == *special* ]] || { typeset -g +H $name; typeset -p $name }
    done`,
}
