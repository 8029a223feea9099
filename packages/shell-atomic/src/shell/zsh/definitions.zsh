__sa_tag=$'\0\036' __sa_builtin=builtin

# The variables that zsh itself keeps up, and second names of others.
__sa_own='_|argv|pipestatus|signals|zshexit_functions|ZSH_(ARGZERO|EXECUTION_STRING|NAME|PATCHLEVEL|SCRIPT|VERSION)'
__sa_own+='|COLUMNS|LINES|TTY|ERRNO|RANDOM|SECONDS|SAVEHIST|TRY_BLOCK_*|PROMPT(|[2-4])|prompt|HISTCHARS'

__SA_read_options() { __sa_dash=$- __sa_options="${(kj: :)options[(R)on]}" }

__SA_is_same() {
  __sa_news=("${(@)__sa_listing:|__sa_had}")
  (( $#__sa_news == 0 && $#__sa_listing == $#__sa_had ))
}

# Sets the array $1 to the records, without their tags. Printing every function would cost more than loading them does.
# But zsh tells which file was running when each was defined, and for a command's that is none of the terminal's. To a
# compaction, only the base's are old. Exported scalars have a look of their own.
__SA_survey() {
  builtin emulate -LR zsh
  builtin setopt extendedglob noaliases nomultibyte
  local __sa_name __sa_words
  local -a __sa_names=(${(k)parameters[(R)^(undefined|*-local*|*-hide-*special|*-readonly*-special|scalar-export(|-special))]})
  __sa_names=(${__sa_names:#(__[sS][aA]_*|[^A-Za-z_]*|${~__sa_own})})
  builtin set -A $1 "${(@ps:\0\036:)$(__SA_list_settings 2>/dev/null)}" "functions$__sa_nl${(kpj:\0:)functions_source}"
  builtin printf -v __sa_words ' "variable %1$s$__sa_nl${(t)%1$s} ${(pkvj:\\37:)%1$s}"' $__sa_names
  eval "$1+=($__sa_words)"
  __sa_names=()
  for __sa_name in ${(k)functions_source[(R)^${(b)__sa_state-}/${__SA_compacting:+base}*]}; do
    [[ $__sa_name == __SA_* ]] || __sa_names+=("function $__sa_name"$'\n'"$functions[$__sa_name]")
  done
  eval "$1"'+=("${(@)__sa_names}" "aliases$__sa_nl${(pkvj:\0:)aliases}" "galiases$__sa_nl${(pkvj:\0:)galiases}")'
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

# Succeeds if the word $1 names a program or a builtin that changes nothing, and no global alias is in the command.
__SA_is_harmless() {
  builtin emulate -LR zsh
  for __sa_name in ${(k)galiases}; do [[ $__SA_command != *"$__sa_name"* ]] || return 1; done
  [[ -z ${functions[$1]+f}${aliases[$1]+a}${saliases[${1:e}]+s}${reswords[(re)$1]} ]] &&
    [[ $1 == (:|echo|false|pwd|true) || -z ${builtins[$1]+b} ]]
}

# Sets $__sa_hooks to the functions that zsh calls before it shows a prompt, which is when direnv and the like do their
# work. Well-known ones that only draw the prompt or set the window's title start programs that nobody would see.
__SA_has_hooks() {
  builtin emulate -LR zsh
  __sa_hooks=()
  for __sa_name in precmd $precmd_functions; do
    case $__sa_name in
      (omz_termsupport_* | _omz_async_* | *vcs_info* | _p9k_* | *starship* | prompt_*_precmd | _zsh_autosuggest_* | _zsh_highlight_*) ;;
      (*) (( ! ${+functions[$__sa_name]} )) || __sa_hooks+=($__sa_name) ;;
    esac
  done
  (( $#__sa_hooks ))
}

__SA_prompt() {
  __SA_has_hooks || [[ -n ${chpwd_functions-} ]] || return 0
  local __sa_hook
  for __sa_hook in "${__sa_hooks[@]}"; do "$__sa_hook"; done </dev/null >/dev/null 2>&1
  __SA_look
  __sa_prompted=$__sa_now
}
