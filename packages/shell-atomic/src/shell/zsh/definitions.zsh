__sa_tag=$'\0\036'

__SA_read_options() { __sa_dash=$- __sa_options="${(kj: :)options[(R)on]}" }

# Printing every function would cost more than loading them does. But zsh tells which file was running when each was
# defined, and for a command's that is none of ours. Exported scalars have a look of their own.
__SA_survey() {
  builtin emulate -LR zsh
  builtin setopt extendedglob noaliases
  local __sa_name __sa_functions __sa_aliases __sa_variables __sa_settings
  local -a __sa_words
  for __sa_name in ${(k)parameters[(R)^(undefined|*-local*|*-hide-*special|*-readonly*-special|scalar-export(|-special))]}; do
    case $__sa_name in
      (__[sS][aA]_* | [^A-Za-z_]* | _ | argv | pipestatus | signals | zshexit_functions | ZSH_(ARGZERO|EXECUTION_STRING|NAME|PATCHLEVEL|SCRIPT|VERSION)) ;;
      (COLUMNS | LINES | TTY | ERRNO | RANDOM | SECONDS | SAVEHIST | TRY_BLOCK_* | PROMPT(|[2-4]) | prompt | HISTCHARS) ;;
      (*) __sa_words+=("$__sa_name \"\$parameters[$__sa_name] \${(pkvj:\\37:)$__sa_name}\"") ;;
    esac
  done
  eval "builtin printf -v __sa_variables '\\0\\036variable %s\\n%s' $__sa_words"
  builtin printf -v __sa_functions '\0\036function %s\n%s' "${(@kv)functions_source}"
  builtin printf -v __sa_aliases '\0\036alias %s\n%s' "${(@kv)aliases}" '' '' "${(@kv)galiases}"
  __sa_settings=$(__SA_list_settings 2>/dev/null)
  __sa_listing=$__sa_functions$__sa_aliases$__sa_variables$__sa_settings
}

# Modules that only a line editor needs, or that load by themselves, are left out. Of the others, only the features
# that are on are loaded: all of zsh/files would replace rm and mv.
__SA_list_settings() {
  for __sa_name in ${(k)modules[(R)loaded]}; do
    case $__sa_name in (zsh/(main|parameter|zutil|rlimits|zle|zleparameter|comp*)) continue ;; esac
    builtin print -rn -- "${__sa_tag}setting module_${__sa_name//[^A-Za-z0-9]/_}"$'\n'
    builtin zmodload -LF $__sa_name
  done
  if [[ $modules[zsh/zutil] == loaded ]]; then
    builtin print -r -- "${__sa_tag}setting styles"$'\n\\builtin zstyle -d'
    builtin zstyle -L
  fi
  builtin print -r -- "${__sa_tag}setting suffixes"$'\n\\builtin unalias -as'
  builtin alias -sL
  builtin print -r -- "${__sa_tag}setting places"$'\n\\builtin hash -dr'
  builtin hash -dL
  builtin print -r -- "${__sa_tag}setting maths"
  builtin functions -M
  builtin print -r -- "${__sa_tag}setting dirs"$'\n'"dirstack=(${(j: :)${(@qqqq)dirstack}})"
  builtin print -rn -- "${__sa_tag}setting IFS"$'\n'
  if (( $+IFS )); then builtin print -r -- "IFS=${(qqqq)IFS}"; else builtin print -r '\builtin unset IFS'; fi
  __SA_list_process c d f l n s t u v
}

# What zsh does before it shows a prompt, which is when direnv and the like do their work.
__SA_prompt() {
  local __sa_hook
  for __sa_hook in precmd "${precmd_functions[@]}"; do
    ! builtin functions -- "$__sa_hook" || "$__sa_hook"
  done </dev/null >/dev/null 2>&1
}
