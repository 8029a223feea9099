__SA_print_changes() {
  builtin unsetopt multibyte
  local __sa_head __sa_record
  local -a __sa_news=(${__sa_listing:|__sa_had}) __sa_olds=(${__sa_had:|__sa_listing})
  local -aU __sa_heads=(${__sa_news%%$'\n'*} ${__sa_olds%%$'\n'*})
  for __sa_record in ${(M)__sa_news:#setting *}; do
    __sa_head=${__sa_record%%$'\n'*}
    [[ -n ${__sa_in_base-} && $__sa_head == 'setting u'* ]] || __SA_print_plainly ${__sa_head#* } "${__sa_record#*$'\n'}"
  done
  for __sa_record in ${(M)__sa_olds:#setting module_*}; do
    __sa_head=${__sa_record%%$'\n'*}
    [[ -n ${(M)__sa_news:#$__sa_head$'\n'*} ]] || __SA_print_plainly ${__sa_head#* } "zmodload -u ${${=__sa_record}[5]}"
  done
  for __sa_name in ${${(M)__sa_heads:#variable *}#* }; do __SA_save_variable $__sa_name __SA_print_variable $__sa_name; done
  [[ -z ${__sa_in_base-} && -n ${(M)__sa_heads:#(function|alias|galias)*} ]] || return 0
  local -aU __sa_functions __sa_aliases
  __SA_find_functions
  __SA_find_aliases aliases
  __SA_find_aliases galiases
  __SA_print_defined "$(
    __SA_print_functions $__sa_functions
    for __sa_name in $__sa_aliases; do builtin alias -L -- $__sa_name || builtin print -r -- "\\builtin unalias -- ${(q)__sa_name}"; done
  )"
}

# Sets the array $1 to the NUL-separated words of the old record with the head $2, if that has changed.
__SA_old_words() {
  local __sa_record=${(M)__sa_olds:#$2$'\n'*}
  builtin set -A $1 "${(@0)__sa_record#*$'\n'}"
  [[ -n $__sa_record ]]
}

# A copy that `functions -c` made has the source of its original, so only its name shows that it is new.
__SA_find_functions() {
  local -a __sa_then __sa_present=(${(k)functions_source})
  local -aU __sa_names=(${${(M)__sa_heads:#function *}#* })
  ! __SA_old_words __sa_then functions || __sa_names+=(${__sa_then:|__sa_present} ${__sa_present:|__sa_then})
  for __sa_name in $__sa_names; do [[ $__sa_name == __SA_* ]] || ! __SA_wins f:$__sa_name || __sa_functions+=($__sa_name); done
}

__SA_find_aliases() {
  local -a __sa_words
  __SA_old_words __sa_words $1 || return 0
  (( $#__sa_words > 1 )) || __sa_words=()
  local -A __sa_then=("${(@)__sa_words}") __sa_present=("${(@kvP)1}")
  for __sa_name in ${(k)__sa_then} ${(k)__sa_present}; do
    [[ "${__sa_then[$__sa_name]+=}$__sa_then[$__sa_name]" != "${__sa_present[$__sa_name]+=}$__sa_present[$__sa_name]" ]] || continue
    ! __SA_wins a:$__sa_name || __sa_aliases+=($__sa_name)
  done
}

# Settings are applied under the user's options and aliases, which the shell's own listings do not allow for.
__SA_print_plainly() { __SA_print_setting $1 "\\__SA_plainly eval ${(qqqq)2}" }

# A special variable cannot be made anew, and the array of a special pair follows its scalar but for -U, which would
# drop the duplicates that the scalar may have. `typeset -p` leaves out a value that is hidden.
__SA_print_variable() {
  local __sa_type=$parameters[$1]
  builtin print -r -- "[[ \${(t)$1-} == *-readonly* ]] || {"
  case $__sa_type in
    ('') builtin print -r -- "\\builtin unset $1" ;;
    (array-*unique*-special) builtin print -r -- "__sa_found=\$${(U)1}; \\builtin typeset -gU $1; ${(U)1}=\$__sa_found" ;;
    (array-*special) builtin print -r -- "\\builtin typeset -g +U $1" ;;
    (*-export*-special) builtin print -r -- ':' ;;
    (*-special) __SA_quote "${(P)1}"; builtin print -r -- "$1=$__sa_quoted" ;;
    (*-tied*) builtin typeset -p $1 ;;
    (*)
      builtin print -r -- "\\builtin unset $1"
      builtin typeset -g +H $1
      builtin typeset -p $1
      [[ $__sa_type != *-hideval* ]] || builtin print -r -- "\\builtin typeset -gH $1" ;;
  esac
  builtin print -r -- '}'
}

# These belong to a shell that a person types at, or trace it. `set -a` is saved apart, and -e, -u and pipefail end
# with their command.
__SA_print_option() {
  case $1 in
    (allexport | errexit | errreturn | unset | xtrace | verbose | sourcetrace | exec | onecmd | singlecommand | privileged) ;;
    (interactive | zle | monitor | shinstdin | stdin | login | rcs | globalrcs | restricted | emacs | vi | hashdirs | pipefail) ;;
    (*) __SA_print_setting option_$1 "\\builtin ${${2/off/un}/on}setopt $1" ;;
  esac
}
