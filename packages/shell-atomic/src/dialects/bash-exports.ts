// How bash finds out what is exported, and what a command changed. A list of names has a tab before and after each.
import { quote } from '../quote.js'
import { sh } from '../sh.js'

/** Spelled out, since a range would follow the locale. */
const letters = '_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ'

/** Prints a list of the exports. Before version 5, compgen alone would list inherited names that are no identifiers. */
export const exportedNames = `eval ${quote(sh`
\builtin shopt -s extglob
\builtin compgen -e -P $'\t' -S $'\t' -X "@([0-9]*|*[!0-9${letters}]*)"`)}`

/** A condition: some name in `__sa_list` is no identifier. */
const isOdd = sh`__sa_odd=$'[^0-9${letters}\t]|\t[0-9]' && [[ $__sa_list =~ $__sa_odd ]]`

/** Sets `array` to the names in `__sa_list`. The parser is slower at that, but needs no help from IFS. */
function split(array: string): string {
  return sh`case \${IFS-} in $' \t\n') ${array}=($__sa_list) ;; *) eval "${array}=($__sa_list)" ;; esac`
}

/**
 * Defines `__SA_names`, which sets `__sa_list` to what compgen prints, if it can. A fork for that would cost more than
 * all the rest of a command, so it goes through a file. Only `fc` both makes and removes one without a fork: it hands
 * a private file to an editor, and deletes it unread when the editor fails. It needs a history, whose bounds some
 * versions overrun if it is too short, and it does not quote TMPDIR.
 *
 * Backslashes join the names into one line, since bash 3.2 reads anything else a byte at a time. The line is whole
 * if it ends in `=`, which no name can hold.
 */
const names = sh`
__SA_names() {
  [[ $- != *i* && ! -o history ]] && local TMPDIR=/dev/shm REPLY='' HISTIGNORE='' HISTSIZE=3 || return 1
  [[ -k $TMPDIR ]] || TMPDIR=/tmp
  builtin trap '' XFSZ
  builtin history -s 1; builtin history -s 2; builtin history -s 3
  builtin fc -e __SA_editor
  builtin history -c
}
__SA_editor() {
  { builtin compgen -e -P $'\t' -S \\ && builtin echo $'\t='; } >|"$1" &&
    builtin read <"$1" && [[ $REPLY == *= ]] && __sa_list=\${REPLY%=}
  return 1
}`

/**
 * `__SA_gather` reads the values of all the names in one command. The result is code that sets `__sa_list` to the
 * names, and the positional parameters to their values, each after a `=`.
 */
export const look = sh`
${names}
__SA_look() {
  __sa_list=
  __SA_names 2>/dev/null
  if [[ $__sa_list != "\${__sa_names:-:}" ]]; then
    if [[ ! $__sa_list ]] || { ((BASH_VERSINFO < 5)) && ${isOdd}; }; then __sa_list=$(${exportedNames}); fi
    ${split('__sa_array')}
    __sa_names=$__sa_list
    builtin printf -v __sa_words ' "$%s"' "\${__sa_array[@]}"
    eval "__SA_gather() { \\builtin printf -v __sa_now ' =%q'$__sa_words; }"
  fi
  __SA_gather
  __sa_now=__sa_list=\'$__sa_names\'\;set\ --$__sa_now
}`

/** compgen sorts its names, so one pass over both lists finds every difference. */
export const compare = sh`
__sa_i=0 __sa_list=
eval "$__sa_was"
if [[ $__sa_list == "$__sa_names" ]]; then
  for __sa_name in "\${__sa_array[@]}"; do [[ =\${!__sa_name} == "$1" ]] || __SA_changed "$__sa_name"; shift; done
else
  ${split('__sa_olds')}
  for __sa_name in "\${__sa_array[@]}"; do
    until [[ \${__sa_olds[__sa_i++]}$1 == $__sa_name="\${!__sa_name}" ]]; do
      [[ $__sa_list == *$'\t'$__sa_name$'\t'* ]] || { __SA_changed "$__sa_name"; ((__sa_i--)); continue 2; }
      [[ \${__sa_olds[__sa_i - 1]} != "$__sa_name" ]] || { __SA_changed "$__sa_name"; break; }
      __SA_gone "\${__sa_olds[__sa_i - 1]}"
      shift
    done
    shift
  done
  for __sa_name in "\${__sa_olds[@]:__sa_i}"; do __SA_gone "$__sa_name"; done
fi`
